"""Takes one picture of one person, and labels it."""

from dataclasses import dataclass

import numpy as np

from keras_gaze.geometry import Camera, unit
from renderer.canvas import Canvas
from renderer.chance import Chance
from renderer.expression import draw_closure, draw_expression, follow_gaze
from renderer.eyeball import PosedEye
from renderer.hair import lashes
from renderer.hand import draw_hand
from renderer.head import Head
from renderer.individual import Individual
from renderer.lighting import draw_lighting
from renderer.meshes import Mesh, sheet
from renderer.sensor import develop
from renderer.shot import Shot

# What the picture covers at the eyes' distance. The band draws about three times as fast.
VIEWS_MM = {"head": (200, 250), "eyes": (140, 60)}
# Only a blink brings the lids nearer together than this.
CLOSED_BELOW_MM = 3.0
_DRAWN_PX_PER_MM = 2
_DEPTH_RANGE_MM = 240
_SHADOW_REACH_MM = np.array([130, 130, -200])
# The areas of eye and lids that are too little to read, and that are plenty.
_SEEN_AREAS_MM2 = (50, 150)
_SIDES = ("right", "left")


@dataclass(frozen=True)
class Photo:
    """A picture and its labels, which are the right eye's and then the left's.

    Attributes:
        landmarks_px: The centres of the iris and the eyeball, the outer and inner corner, and the
            middles of the upper and lower lid.
        openings_mm: The gap between the lids.
        visibility: From 0, where the eye is covered or turned away, to 1. Shut lids are visible.
        eyes_mm, target_mm: Where each line of sight starts, and where both end, in the camera's
            frame.
    """

    picture: np.ndarray
    focal_px: float
    landmarks_px: np.ndarray
    openings_mm: np.ndarray
    visibility: np.ndarray
    eyes_mm: np.ndarray
    target_mm: np.ndarray

    @property
    def camera(self) -> Camera:
        height_px, width_px, _ = self.picture.shape
        return Camera.centred(width_px, height_px, self.focal_px)

    @property
    def eye_corners_px(self) -> np.ndarray:
        """In the manifest's order."""
        return self.landmarks_px[[0, 0, 1, 1], [2, 3, 3, 2]]


@dataclass(frozen=True)
class Conditions:
    """What happens in one picture, besides the look.

    Attributes:
        blink: 1 shuts the eyes.
        hand: A hand lies before one eye or both.
        poor_camera_share: How likely the camera is to be a noisy, smearing webcam.
        sitting_seed: Pictures with the same one share their light, camera and expression.
        right_eye_out_deg: A wandering eye, turned toward the temple by so much.
    """

    px_per_mm: float = 2.0
    blink: float = 0.0
    hand: bool = False
    poor_camera_share: float = 0.3
    sitting_seed: int | None = None
    right_eye_out_deg: float = 0.0


def _homogeneous(linear: np.ndarray, origin_mm: np.ndarray) -> np.ndarray:
    return np.block([[linear, -(linear @ origin_mm)[:, None]], [np.zeros(3), 1]])


class Studio:
    def __init__(self, head: Head, view: str = "head") -> None:
        self._head = head
        self._triangles = head.around_eyes() if view == "eyes" else head.triangles
        width_mm, height_mm = VIEWS_MM[view]
        self._canvas = Canvas((width_mm * _DRAWN_PX_PER_MM, height_mm * _DRAWN_PX_PER_MM))

    def photograph(
        self, person: Individual, shot: Shot, chance: Chance, conditions: Conditions
    ) -> Photo:
        head, blink = self._head, conditions.blink
        lasting = chance if conditions.sitting_seed is None else Chance(conditions.sitting_seed)
        points_mm = head.reshaped(person.points_mm, draw_expression(lasting))
        points_mm = head.reshaped(points_mm, follow_gaze(person.lid_habits, shot, blink, chance))
        points_mm = head.blinking(head.reshaped(points_mm, draw_closure(chance, blink)), blink)
        between_mm = np.mean(list(person.eye_centres_mm.values()), axis=0) + (0, 0, 6)
        target_mm = between_mm + shot.in_head(shot.gaze_deg) * shot.fixation_mm
        out_rad = {"left": 0.0, "right": np.radians(conditions.right_eye_out_deg)}
        eyes = {
            side: person.eyeball.look_at(target_mm, centre_mm, out_rad[side])
            for side, centre_mm in person.eye_centres_mm.items()
        }
        for side, eye in eyes.items():
            person.eyeball.drape(points_mm, head.lids[side], eye)
        camera_mm = between_mm - shot.rotation[2] * shot.distance_mm

        lighting = draw_lighting(lasting, shot)
        self._canvas.set(person.colouring | person.eyeball.uniforms() | lighting)
        self._cast_shadows(person, points_mm, lighting["light_directions"][0], between_mm)
        self._aim(shot, camera_mm)
        self._draw(person, points_mm, eyes, shot, camera_mm)
        if conditions.hand:
            covered = eyes[chance.generator.choice(_SIDES)]
            self._canvas.draw("hand", draw_hand(chance, covered.centre_mm))
        radiance, eye_areas_px = self._canvas.read()

        drawn_px = np.array(self._canvas.size_px)
        # Tens of millimetres become whole pixels, so that both axes shrink alike.
        shrink = round(conditions.px_per_mm * 10) / 10 / _DRAWN_PX_PER_MM
        width_px, height_px = np.rint(drawn_px * shrink).astype(int).tolist()
        skin_level = person.colouring["skin_rgb"][1]
        poor_share = conditions.poor_camera_share
        picture = develop(radiance, (width_px, height_px), lasting, chance, skin_level, poor_share)
        focal_px = _DRAWN_PX_PER_MM * shrink * shot.distance_mm

        def in_camera(seen_mm: np.ndarray) -> np.ndarray:
            return (seen_mm - camera_mm) @ shot.rotation.T

        def project(seen_mm: np.ndarray) -> np.ndarray:
            return Camera.centred(width_px, height_px, focal_px).project(in_camera(seen_mm))

        landmarks_px = np.array(
            [project(self._landmarks_mm(person, points_mm, side, eyes[side])) for side in _SIDES]
        )
        if person.spectacles:
            centres_px = project(person.spectacles.optical_centres_mm)[:, None]
            landmarks_px = centres_px + (landmarks_px - centres_px) / person.spectacles.reach
        return Photo(
            picture,
            focal_px,
            landmarks_px,
            openings_mm=np.array([head.opening_mm(points_mm, side) for side in _SIDES]),
            visibility=np.interp(eye_areas_px / _DRAWN_PX_PER_MM**2, _SEEN_AREAS_MM2, (0, 1)),
            eyes_mm=in_camera(np.array([person.eye_centres_mm[side] for side in _SIDES])),
            target_mm=in_camera(target_mm),
        )

    def _landmarks_mm(
        self, person: Individual, points_mm: np.ndarray, side: str, eye: PosedEye
    ) -> np.ndarray:
        lids = self._head.lids[side]
        iris_mm = eye.centre_mm + eye.optical_axis * person.eyeball.limbus_z_mm
        middles = [lid[len(lid) // 2] for lid in (lids.upper, lids.lower)]
        return np.vstack([iris_mm, eye.centre_mm, points_mm[[*self._head.corners[side], *middles]]])

    def _cast_shadows(
        self,
        person: Individual,
        points_mm: np.ndarray,
        toward_light: np.ndarray,
        middle_mm: np.ndarray,
    ) -> None:
        across = unit(np.cross((0, 1, 0.01), toward_light))
        axes = np.array([across, np.cross(toward_light, across), toward_light])
        head_to_light = _homogeneous(axes / _SHADOW_REACH_MM[:, None], middle_mm - (0, 0, 20))
        self._canvas.set({"head_to_light": head_to_light, "head_to_clip": head_to_light})
        self._canvas.begin_shadows()
        self._canvas.draw("depth", self._head.mesh(points_mm, self._triangles))
        if person.spectacles:
            self._canvas.draw("depth", person.spectacles.frame)

    def _aim(self, shot: Shot, camera_mm: np.ndarray) -> None:
        near_mm, far_mm = shot.distance_mm + np.array([-1, 1]) * _DEPTH_RANGE_MM
        scale_x, scale_y = 2 * _DRAWN_PX_PER_MM * shot.distance_mm / np.array(self._canvas.size_px)
        depth = np.array([far_mm + near_mm, -2 * far_mm * near_mm]) / (far_mm - near_mm)
        projection = np.array(
            [[scale_x, 0, 0, 0], [0, scale_y, 0, 0], [0, 0, *depth], [0, 0, 1, 0]]
        )
        head_to_clip = projection @ _homogeneous(shot.rotation, camera_mm)
        self._canvas.set({"head_to_clip": head_to_clip, "camera_mm": camera_mm})

    def _draw(
        self,
        person: Individual,
        points_mm: np.ndarray,
        eyes: dict[str, PosedEye],
        shot: Shot,
        camera_mm: np.ndarray,
    ) -> None:
        canvas = self._canvas
        canvas.begin_picture(self._head.mesh(points_mm, self._triangles))
        lash_ends = []
        lash_chance = Chance(person.lash_seed)
        for side, eye in eyes.items():
            lids = self._head.lids[side]
            margins_mm = points_mm[lids.upper], points_mm[lids.lower]
            span_mm = margins_mm[0][[0, -1], 0]
            heights_mm = self._head.lid_heights_mm(points_mm, side)
            canvas.set(
                {"head_to_eye": eye.axes, "lid_span_mm": span_mm, "lid_heights_mm": heights_mm}
            )
            canvas.draw("eye", person.eyeball.mesh(eye), cull=True)
            opening_mm = self._head.opening_mm(points_mm, side)
            for margin_mm, is_upper in zip(margins_mm, (True, False), strict=True):
                lash_ends.append(
                    lashes(margin_mm, is_upper, person.colouring, opening_mm, lash_chance)
                )

        grid_mm = np.dstack(
            [*np.meshgrid([-300, 300], [-300, 300]), np.full((2, 2), shot.distance_mm + 230)]
        )
        canvas.draw("background", sheet(grid_mm @ shot.rotation + camera_mm, grid_mm))
        if person.hair:
            canvas.draw("hair", person.hair)
        ends = np.concatenate(lash_ends)
        canvas.draw(
            "lash", Mesh(ends[:, :3], np.arange(len(ends)).reshape(-1, 2), ends[:, 3:]), blend=True
        )
        if person.spectacles:
            canvas.set(person.spectacles.uniforms)
            canvas.keep_as_behind()
            canvas.draw("lens", person.spectacles.lenses)
            canvas.draw("frame", person.spectacles.frame)
