"""From a picture to the gaze of each face in it."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import Face, FaceFinder
from keras_gaze.faces.region import require_rgb
from keras_gaze.files import PathLike
from keras_gaze.geometry import Camera, Crops, angle_between_deg, cut_crops, read_camera
from keras_gaze.geometry.camera import camera_for, require_field_of_view
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM
from keras_gaze.geometry.eyes import MAX_HEAD_TURN_DEG, SIDES, with_head_pose
from keras_gaze.geometry.head_pose import SIX_POINT_MODEL_MM, eye_centres
from keras_gaze.presets import DEFAULT_PRESET, preset_folder
from keras_gaze.tracking.eyes import Answer, EyeState
from keras_gaze.tracking.gaze import Gaze, View
from keras_gaze.tracking.network import Network, preset_with
from keras_gaze.tracking.profile import Profile
from keras_gaze.tracking.subject import SubjectChoice, SubjectSelector, checked_choice

MIN_EYE_DISTANCE_PX = 30
_EYES_MM = dict(zip(("right", "left"), eye_centres(SIX_POINT_MODEL_MM), strict=True))
_EYES_APART_MM = math.dist(*_EYES_MM.values())
# In eye distances. The mesh tends to put eyes that are beyond the edge just inside it.
_EDGE_MARGIN = 0.3


class GazeEstimator:
    """Call it with a uint8 RGB picture, from any thread, for a `Gaze` a face, the largest first.

    Args:
        model: A preset, a run folder, a LiteRT export or a .keras file. The default is the preset
            that the profile was made with, or else the default preset.
        camera, field_of_view_deg: Give one if you know it. The angle is along the longer side.
        mirrored: The pictures are mirror images. The answers are those for the true ones.
        max_faces: Keep only that many: the subject, then the largest that can be judged.
        profile: Corrects the subject's gaze, and adds its point on the screen.
        subject: A face's number, or a pixel (x, y) inside its box. By default the subject is
            the largest face that can be judged.
        eye: "left" or "right", the person's own, for that eye's gaze alone.
    """

    def __init__(
        self,
        model: PathLike | Network | None = None,
        *,
        camera: Camera | PathLike | None = None,
        field_of_view_deg: float | None = None,
        mirrored: bool = False,
        max_faces: int | None = None,
        profile: Profile | PathLike | None = None,
        subject: SubjectChoice | None = None,
        eye: str | None = None,
    ) -> None:
        if camera and field_of_view_deg is not None:
            raise GazeError("Give a camera or a field of view, not both.")
        if field_of_view_deg is not None:
            require_field_of_view(field_of_view_deg)
        if eye not in (None, *SIDES):
            raise GazeError(f"eye is {eye!r}. It must be 'left' or 'right', the person's own.")
        if max_faces is not None and max_faces < 1:
            raise GazeError(f"max_faces is {max_faces}. It must be 1 or more.")
        self.subject = checked_choice(subject)
        self.profile = profile if isinstance(profile, Profile | None) else Profile.load(profile)
        if model is None:
            model = (self.profile and preset_with(self.profile.model_fingerprint)) or DEFAULT_PRESET
        self.network = model if isinstance(model, Network) else Network.open(model)
        self.eye = eye or (self.profile.eye if self.profile else None)
        if self.eye:
            self.network.require_answer_for(self.eye)
        if self.profile:
            self.profile.require_model(self.network, self.eye)
            field_of_view_deg = field_of_view_deg or self.profile.field_of_view_deg
            self.profile.require_view(field_of_view_deg)
            mirrored = mirrored or self.profile.mirrored
        self._camera = camera if isinstance(camera, Camera | None) else read_camera(camera)
        self._origin_in_face_mm = (
            _EYES_MM[self.eye] if self.eye else REFERENCE_POINTS_MM[self.network.gaze_origin]
        )
        self._mirrored, self.max_faces = mirrored, max_faces
        self._field_of_view_deg = field_of_view_deg
        # A preset is trained not to mind where its eyes lie. Others get what `prepare` gave them.
        self.finder = FaceFinder(rough_corners=self.network.is_preset)

    def __call__(self, picture: np.ndarray, field_of_view_deg: float | None = None) -> list[Gaze]:
        """`field_of_view_deg` is this picture's own, along its longer side, as from its EXIF.

        It is used only if the estimator was given no camera, field of view or profile.
        """
        picture, view = self.true_picture(picture, field_of_view_deg)
        gazes = [
            gaze for face in self.finder(picture) if (gaze := self.gaze_of(face, picture, view))
        ]
        gazes = [replace(gaze, face=number) for number, gaze in enumerate(gazes)]
        if not (self.profile or self.max_faces):
            return gazes
        selector = SubjectSelector(self.subject)
        selector.update(gazes)
        return [
            self.profile.apply(gaze) if self.profile and gaze.face == selector.subject else gaze
            for gaze in selector.keep(gazes, self.max_faces)
        ]

    def true_picture(
        self, picture: np.ndarray, field_of_view_deg: float | None = None
    ) -> tuple[np.ndarray, View]:
        """The picture as the camera took it."""
        require_rgb(picture)
        height_px, width_px, _ = picture.shape
        if field_of_view_deg is not None and not 0 < field_of_view_deg < 180:
            raise GazeError(
                f"The field of view is {field_of_view_deg}°. It must be between 0 and 180."
            )
        camera = camera_for(picture, self._camera, self._field_of_view_deg or field_of_view_deg)
        view = View(camera, (width_px, height_px), self._mirrored)
        if self.profile:
            self.profile.require_view(view.field_of_view_deg, width_px / height_px)
        return cv2.flip(picture, 1) if self._mirrored else picture, view

    def gaze_of(self, face: Face, picture: np.ndarray, view: View) -> Gaze | None:
        """Of a face in the true picture, before any profile. None if no head could look so."""
        try:
            pose = face.pose(view.camera)
        except GazeError:
            return None
        box_px = face.box_px
        if view.mirrored:
            box_px = np.sort(view.as_given(box_px.reshape(2, 2)), axis=0).ravel()
        origin_mm = pose.place(self._origin_in_face_mm)
        gaze = Gaze(0, box_px, pose, view, origin_mm)
        # As a frontal face would show them: a turned one is no coarser.
        depth_mm = math.hypot(*origin_mm) if view.camera.fisheye else origin_mm[2]
        eyes_apart_px = _EYES_APART_MM * view.camera.matrix[0, 0] / depth_mm
        if eyes_apart_px < MIN_EYE_DISTANCE_PX:
            return replace(gaze, too_small=True)
        eyes_px = eye_centres(face.eye_corners_px)
        if min(eyes_px.min(), (view.size_px - eyes_px).min()) < _EDGE_MARGIN * eyes_apart_px:
            return replace(gaze, cut_off=True)

        if angle_between_deg(pose.facing, -origin_mm) > MAX_HEAD_TURN_DEG:
            return replace(gaze, eyes_hidden=True)
        return self.read_eyes(gaze, picture)

    def read_eyes(self, gaze: Gaze, picture: np.ndarray) -> Gaze:
        """Complete a `Gaze` that has only its head's pose, from the true picture."""
        pose, camera, network = gaze.head_pose, gaze.view.camera, self.network
        crops = cut_crops(picture, camera, pose, network.crop_settings, network.inputs)
        answer = judgement = network.answer(crops, pose)
        if not (network.is_preset and "eyes_hidden" in answer):
            judge = _default_preset()
            own_crops = cut_crops(picture, camera, pose, judge.crop_settings, judge.inputs)
            judgement = judge.answer(own_crops, pose)
        eyes = EyeState.read(judgement, self.eye)
        gaze = replace(gaze, eyes=eyes, eyes_hidden=eyes.hidden)
        if eyes.hidden:
            return gaze
        direction, uncertainty_deg = self._line_of_sight(gaze, answer, crops, eyes)
        return replace(
            gaze, direction=direction, uncertainty_deg=uncertainty_deg, eyes_closed=eyes.closed
        )

    def _line_of_sight(
        self, gaze: Gaze, answer: Answer, crops: Crops, eyes: EyeState
    ) -> tuple[np.ndarray, float | None]:
        """The direction in the camera's frame, and its uncertainty if the network gives one."""
        prefix = f"{self.eye}_" if self.eye else ""
        if f"{prefix}sight" in answer:
            direction, toward = answer[f"{prefix}sight"], gaze.normalisation
        else:
            direction, toward = answer[f"{prefix}gaze"], crops.normalisation
        uncertainty_deg = None
        if (own_deg := answer.get(f"{prefix}uncertainty_deg")) is not None:
            if "head" in answer:
                facing = crops.normalisation.rotation @ gaze.head_pose.facing
                direction, own_deg = with_head_pose(direction, own_deg, answer["head"], facing)
            uncertainty_deg = math.hypot(own_deg, 0 if self.eye else eyes.wandering_deg)
        if self.network.gaze_frame == "head":
            return gaze.head_pose.rotation @ direction, uncertainty_deg
        return toward.undo(direction), uncertainty_deg


@cache
def _default_preset() -> Network:
    """It judges the eyes' state for every network, so that fine-tuning cannot spoil that."""
    return Network.open(preset_folder(DEFAULT_PRESET))
