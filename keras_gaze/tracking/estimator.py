"""From a picture to the gaze of each face in it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.faces import Face, FaceFinder
from keras_gaze.faces.region import require_rgb
from keras_gaze.files import PathLike
from keras_gaze.geometry import CROP_NAMES, Camera, cut_crops, read_camera
from keras_gaze.geometry.camera import DEFAULT_FIELD_OF_VIEW_DEG, camera_for
from keras_gaze.geometry.crop_settings import REFERENCE_POINTS_MM
from keras_gaze.geometry.head_pose import SIX_POINT_MODEL_MM, eye_centres
from keras_gaze.presets import DEFAULT_PRESET
from keras_gaze.tracking.gaze import Gaze, View
from keras_gaze.tracking.network import Network
from keras_gaze.tracking.profile import Profile
from keras_gaze.tracking.subject import SubjectChoice, SubjectSelector, checked_choice

MIN_EYE_DISTANCE_PX = 30
_EYES_APART_MM = math.dist(*eye_centres(SIX_POINT_MODEL_MM))
_FIELDS_OF_VIEW_DEG = (1, 150)
# In eye distances. The mesh tends to put eyes that are beyond the edge just inside it.
_EDGE_MARGIN = 0.3
# For networks that do not judge it: the lids' gap over the eye's width.
_CLOSED_OPENING = 0.15


class GazeEstimator:
    """Call it with a uint8 RGB picture, from any thread, for a `Gaze` a face, the largest first.

    Args:
        model: A preset, a run folder, a LiteRT export or a .keras file.
        camera, field_of_view_deg: Give one if you know it. The angle is along the longer side.
        mirrored: The pictures are mirror images. The answers are those for the true ones.
        max_faces: Keep only that many: the subject, then the largest that can be judged.
        profile: Corrects the subject's gaze, and adds its point on the screen.
        subject: A face's number, or a pixel (x, y) inside its box. By default the subject is
            the largest face that can be judged.
    """

    def __init__(
        self,
        model: PathLike | Network = DEFAULT_PRESET,
        *,
        camera: Camera | PathLike | None = None,
        field_of_view_deg: float | None = None,
        mirrored: bool = False,
        max_faces: int | None = None,
        profile: Profile | PathLike | None = None,
        subject: SubjectChoice | None = None,
    ) -> None:
        if camera and field_of_view_deg is not None:
            raise GazeError("Give a camera or a field of view, not both.")
        low_deg, high_deg = _FIELDS_OF_VIEW_DEG
        if field_of_view_deg is not None and not low_deg <= field_of_view_deg <= high_deg:
            raise GazeError(
                f"The field of view is {field_of_view_deg}°. It must be {low_deg} to {high_deg}."
            )
        if max_faces is not None and max_faces < 1:
            raise GazeError(f"max_faces is {max_faces}. It must be 1 or more.")
        self.subject = checked_choice(subject)
        self.network = model if isinstance(model, Network) else Network.open(model)
        self.profile = profile if isinstance(profile, Profile | None) else Profile.load(profile)
        if self.profile:
            self.profile.require_model(self.network)
            field_of_view_deg = field_of_view_deg or self.profile.field_of_view_deg
            self.profile.require_view(field_of_view_deg)
            mirrored = mirrored or self.profile.mirrored
        self._camera = camera if isinstance(camera, Camera | None) else read_camera(camera)
        self._mirrored, self.max_faces = mirrored, max_faces
        self._field_of_view_deg = field_of_view_deg
        # A preset is trained not to mind where its eyes lie. Others get what `prepare` gave them.
        self.finder = FaceFinder(rough_corners=self.network.renders_alone)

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
        known_deg = self._field_of_view_deg or field_of_view_deg
        camera = camera_for(picture, self._camera, known_deg or DEFAULT_FIELD_OF_VIEW_DEG)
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
        origin_mm = pose.place(REFERENCE_POINTS_MM[self.network.gaze_origin])
        gaze = Gaze(0, box_px, pose, view, origin_mm)
        # As a frontal face would show them: a turned one is no coarser.
        eyes_apart_px = _EYES_APART_MM * view.camera.matrix[0, 0] / origin_mm[2]
        if eyes_apart_px < MIN_EYE_DISTANCE_PX:
            return replace(gaze, too_small=True)
        eyes_px = eye_centres(face.eye_corners_px)
        if min(eyes_px.min(), (view.size_px - eyes_px).min()) < _EDGE_MARGIN * eyes_apart_px:
            return replace(gaze, cut_off=True)

        names = [name for name in self.network.inputs if name in CROP_NAMES]
        crops = cut_crops(picture, view.camera, pose, self.network.crop_settings, names)
        inputs = dict(crops.images)
        if "head_direction" in self.network.inputs:
            inputs["head_direction"] = (crops.normalisation.rotation @ pose.facing).astype("f")
        if "face_box" in self.network.inputs:
            inputs["face_box"] = crops.face_box.astype("f")
        outputs = self.network.run({name: values[None] for name, values in inputs.items()})
        answer = {name: values[0] for name, values in outputs.items()}
        if self.network.gaze_frame == "head":
            direction = pose.rotation @ answer["gaze"]
        else:
            direction = crops.normalisation.undo(answer["gaze"])
        uncertainty_deg = answer.get("uncertainty_deg")
        # Records have no such label, so training on them leaves that output to drift.
        closed = answer.get("eyes_closed") if self.network.renders_alone else None
        return replace(
            gaze,
            direction=direction,
            uncertainty_deg=None if uncertainty_deg is None else float(uncertainty_deg),
            eyes_closed=bool(
                face.eye_opening < _CLOSED_OPENING if closed is None else closed > 0.5
            ),
        )
