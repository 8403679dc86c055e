"""A pinhole camera with OpenCV's lens distortion."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, read_limited

DEFAULT_FIELD_OF_VIEW_DEG = 60.0
_MAX_OFF_CENTRE = 0.12
_MATRIX_KEYS = ("cameramatrix", "k", "mtx")
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "camdistortion", "d", "dist")


def _focal_px(side_px: int, field_of_view_deg: float) -> float:
    return float(side_px / 2 / np.tan(np.radians(field_of_view_deg) / 2))


@dataclass(frozen=True, eq=False)
class Camera:
    """`size_px` is the (width, height) that the camera was calibrated at, if that is known."""

    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    size_px: tuple[int, int] | None = None

    @classmethod
    def centred(cls, width_px: int, height_px: int, focal_px: float | None = None) -> "Camera":
        """An ideal camera. By default it sees 60° along the picture's longer side."""
        if focal_px is None:
            focal_px = _focal_px(max(width_px, height_px), DEFAULT_FIELD_OF_VIEW_DEG)
        centre_x, centre_y = (width_px - 1) / 2, (height_px - 1) / 2
        return cls(np.array([[focal_px, 0, centre_x], [0, focal_px, centre_y], [0, 0, 1]]))

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """Pixels (N, 2) of camera-frame points (N, 3)."""
        still = np.zeros(3)
        pixels, _ = cv2.projectPoints(points_mm, still, still, self.matrix, self.distortion)
        return pixels.reshape(-1, 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Directions (N, 3), with z = 1, through pixels (N, 2)."""
        points = np.asarray(pixels, np.float64).reshape(-1, 1, 2)
        on_plane = cv2.undistortPoints(points, self.matrix, self.distortion).reshape(-1, 2)
        return np.column_stack([on_plane, np.ones(len(on_plane))])


def camera_for(
    picture: np.ndarray,
    calibrated: Camera | None,
    field_of_view_deg: float = DEFAULT_FIELD_OF_VIEW_DEG,
) -> Camera:
    """The calibrated camera if there is one, else an ideal one with that view."""
    size_px = picture.shape[1::-1]
    if calibrated is None:
        return Camera.centred(size_px[0], size_px[1], _focal_px(max(size_px), field_of_view_deg))
    if calibrated.size_px not in (None, size_px):
        raise GazeError(f"the picture is {size_px} px, the camera {calibrated.size_px}")
    shares = calibrated.matrix[:2, 2] / size_px
    if calibrated.size_px is None and np.abs(shares - 0.5).max() > _MAX_OFF_CENTRE:
        raise GazeError(
            f"the camera's centre is far from that of a picture of {size_px} px, so it was "
            "calibrated at another size; if not, give its image_width and image_height"
        )
    return calibrated


def read_camera(path: PathLike) -> Camera:
    """Read a calibration that OpenCV's FileStorage wrote, as XML, YAML or JSON."""
    text = read_limited(Path(path)).decode("utf-8-sig", errors="replace")
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        keys = storage.root().keys()
        nodes = {key.lower().replace("_", ""): storage.getNode(key) for key in keys}
        matrix = next(nodes[key].mat() for key in _MATRIX_KEYS if key in nodes)
        distortions = [nodes[key].mat().ravel() for key in _DISTORTION_KEYS if key in nodes]
        camera_matrix = matrix.astype(np.float64).reshape(3, 3)
    except (cv2.error, SystemError, StopIteration, AttributeError, ValueError):
        raise GazeError(
            f"{path} is not a camera file. It should be as OpenCV's FileStorage writes it, with "
            "a 3×3 camera_matrix and, if the lens distorts, distortion_coefficients."
        ) from None
    distortion = distortions[0].astype(np.float64) if distortions else np.zeros(5)
    if len(distortion) not in (4, 5, 8, 12, 14) or not (np.diag(camera_matrix) > 0).all():
        raise GazeError(
            f"{path} needs positive focal lengths and 4, 5, 8, 12 or 14 distortion coefficients."
        )
    if not np.allclose(camera_matrix[2], (0, 0, 1)):
        raise GazeError(f"The matrix in {path} must end in 0, 0, 1. MATLAB's needs transposing.")
    size_px = None
    if "imagewidth" in nodes and "imageheight" in nodes:
        size_px = (int(nodes["imagewidth"].real()), int(nodes["imageheight"].real()))
    return Camera(camera_matrix, distortion, size_px)
