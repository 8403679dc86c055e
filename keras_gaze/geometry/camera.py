"""A camera under OpenCV's ordinary or fisheye lens model, and its calibration file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, read_limited

DEFAULT_FIELD_OF_VIEW_DEG = 60.0
_MAX_OFF_CENTRE = 0.12
_NARROWEST_VIEW_DEG, _WIDEST_VIEW_DEG = 1, 120
# As a share of the picture's longer side. A 360° fisheye has 0.16.
_MIN_FOCAL_SHARE = 0.1
# Keys and values are matched in lower case, without underscores.
_MATRIX_KEYS = ("cameramatrix", "k", "mtx")
_DISTORTION_KEY = re.compile(r"d|kc|(cam|camera|lens)?dist(ortion)?(s|co[a-z]+|param[a-z]*)?")
_DISTORTION_HINT = re.compile(r"dist(?!ance)|coef|radial|tangential|^[dkp]\d$")
_MODEL_KEY, _FISHEYE_KEYS = "distortionmodel", ("fisheye", "fisheyemodel", "isfisheye")
_FLAG_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_ORDINARY_MODELS = ("plumbbob", "rationalpolynomial", "radtan", "pinhole")
# Keys such as `model` may name the lens model or the product, so only known names count there.
_KIND_KEY = re.compile(r"(cam|camera|lens|dist|distortion|projection)?(model)?(type)?")
_FISHEYE_NAME = re.compile(r"(opencv|cv)?fisheye|(pinhole)?equi(distant)?|kannalabrandt\d?|kb[48]")
_OTHER_LENS_NAME = re.compile(
    r"omni(dir(ectional)?|radtan|none)?|mei|e?ucm|(extended)?unified|ds|doublesphere|fov|"
    r"scaramuzza|ocam|catadioptric|equirectangular|spherical|equisolid|stereographic|"
    r"(radial|simpleradial|thinprism)fisheye|fisheye62\d?"
)
_ORDINARY_COUNTS = (4, 5, 8, 12, 14)


def _focal_px(side_px: int, field_of_view_deg: float) -> float:
    return float(side_px / 2 / np.tan(np.radians(field_of_view_deg) / 2))


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera matrix and the lens's distortion coefficients.

    Attributes:
        size_px: The (width, height) that the camera was calibrated at, if that is known.
        fisheye: The coefficients are the four of `cv2.fisheye`.
    """

    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    size_px: tuple[int, int] | None = None
    fisheye: bool = False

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
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.asarray(points_mm, np.float64).reshape(-1, 1, 3)
        pixels, _ = project(points, still, still, self.matrix, self.distortion)
        return pixels.reshape(-1, 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Directions (N, 3), with z = 1, through pixels (N, 2)."""
        points = np.asarray(pixels, np.float64).reshape(-1, 1, 2)
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        on_plane = undistort(points, self.matrix, self.distortion).reshape(-1, 2)
        return np.column_stack([on_plane, np.ones(len(on_plane))])

    def sampling_map(
        self, to_virtual: np.ndarray, virtual_matrix: np.ndarray, size_px: tuple[int, int]
    ) -> np.ndarray:
        """For each pixel of an ideal virtual camera, its (x, y) in this camera's picture."""
        problem = (self.matrix, self.distortion, to_virtual, virtual_matrix, size_px)
        if self.fisheye:
            return cv2.merge(cv2.fisheye.initUndistortRectifyMap(*problem, cv2.CV_32FC1))
        return cv2.initUndistortRectifyMap(*problem, cv2.CV_32FC2)[0]


def require_field_of_view(angle_deg: float) -> None:
    """Refuse an angle that cannot stand in for a calibration."""
    if not _NARROWEST_VIEW_DEG <= angle_deg <= _WIDEST_VIEW_DEG:
        raise GazeError(
            f"The field of view is {angle_deg}°. It must be {_NARROWEST_VIEW_DEG} to "
            f"{_WIDEST_VIEW_DEG}. A wider lens is usually a fisheye, which an angle does not "
            "describe: give its calibration with --camera."
        )


def camera_for(
    picture: np.ndarray,
    calibrated: Camera | None,
    field_of_view_deg: float | None = None,
) -> Camera:
    """The calibrated camera if there is one, else an ideal one with that view or 60°."""
    size_px = picture.shape[1::-1]
    if calibrated is None:
        focal_px = _focal_px(max(size_px), field_of_view_deg or DEFAULT_FIELD_OF_VIEW_DEG)
        return Camera.centred(size_px[0], size_px[1], focal_px)
    if calibrated.size_px not in (None, size_px):
        raise GazeError(f"the picture is {size_px} px, the camera {calibrated.size_px}")
    shares = calibrated.matrix[:2, 2] / size_px
    if calibrated.size_px is None and np.abs(shares - 0.5).max() > _MAX_OFF_CENTRE:
        raise GazeError(
            f"the camera's centre is far from that of a picture of {size_px} px, so it was "
            "calibrated at another size; if not, give its image_width and image_height"
        )
    if (focal_px := calibrated.matrix[0, 0]) < _MIN_FOCAL_SHARE * max(size_px):
        raise GazeError(
            f"the camera's focal length is {focal_px:g}, too short for a picture of {size_px} px; "
            "give it in pixels, not millimetres"
        )
    return calibrated


def read_camera(path: PathLike) -> Camera:
    """Read a calibration that OpenCV's FileStorage wrote, as XML, YAML or JSON."""
    text = read_limited(Path(path)).decode("utf-8-sig", errors="replace")
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        names = {_plain(key): key for key in storage.root().keys()}  # noqa: SIM118
        nodes = {key: storage.getNode(name) for key, name in names.items()}
        camera_matrix = next(_numbers(nodes[k]) for k in _MATRIX_KEYS if k in nodes).reshape(3, 3)
        distortions = {k: _numbers(nodes[k]) for k in nodes if _DISTORTION_KEY.fullmatch(k)}
    except (cv2.error, SystemError, StopIteration, AttributeError, ValueError):
        raise GazeError(
            f"{path} is not a camera file. It should be as OpenCV's FileStorage writes it, with "
            "a 3×3 camera_matrix and, if the lens distorts, distortion_coefficients."
        ) from None
    doubtful = list(distortions) or [key for key in nodes if _may_be_distortion(key, nodes[key])]
    if len(doubtful) > min(len(distortions), 1):
        raise GazeError(
            f"{path} has {', '.join(names[key] for key in doubtful)}, which may be the lens's "
            "distortion. Give that once, as distortion_coefficients: five zeros if there is none."
        )
    distortion = next(iter(distortions.values()), np.zeros(0))
    fisheye = _is_fisheye(path, nodes, len(distortion))
    if not distortions:
        distortion = np.zeros(4 if fisheye else 5)
    counts = (4,) if fisheye else _ORDINARY_COUNTS
    if len(distortion) not in counts or not (np.diag(camera_matrix) > 0).all():
        raise GazeError(
            f"{path} needs positive focal lengths and 4, 5, 8, 12 or 14 distortion coefficients, "
            "or 4 for a fisheye."
        )
    if not np.allclose(camera_matrix[2], (0, 0, 1)):
        raise GazeError(f"The matrix in {path} must end in 0, 0, 1. MATLAB's needs transposing.")
    size_px = None
    if "imagewidth" in nodes and "imageheight" in nodes:
        size_px = (int(nodes["imagewidth"].real()), int(nodes["imageheight"].real()))
    return Camera(camera_matrix, distortion, size_px, fisheye)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _numbers(node: cv2.FileNode) -> np.ndarray:
    """The values of an OpenCV matrix or of a list, in a row."""
    if node.isMap():
        data = node.getNode("data")
        if node.getNode("rows").real() * node.getNode("cols").real() not in (0, data.size()):
            raise ValueError("the matrix lacks values")
        return _numbers(data)
    if node.isSeq():
        return np.concatenate([_numbers(node.at(index)) for index in range(node.size())])
    if not (node.isReal() or node.isInt()) or not np.isfinite(node.real()):
        raise ValueError("not a number")
    return np.array([node.real()])


def _may_be_distortion(key: str, node: cv2.FileNode) -> bool:
    """By its name, or by holding one row of as many numbers as a lens has."""
    if _DISTORTION_HINT.search(key):
        return not node.isString()
    if node.isMap() and 1 in (node.getNode("rows").real(), node.getNode("cols").real()):
        node = node.getNode("data")
    return "err" not in key and node.isSeq() and node.size() in _ORDINARY_COUNTS


def _is_fisheye(path: PathLike, nodes: dict[str, cv2.FileNode], coefficient_count: int) -> bool:
    kinds = [n.string() for key, n in nodes.items() if _KIND_KEY.fullmatch(key) and n.isString()]
    verdicts = {True for kind in kinds if _FISHEYE_NAME.fullmatch(_plain(kind))}
    if _MODEL_KEY in nodes:
        model = nodes[_MODEL_KEY].string()
        if not verdicts and _plain(model) not in _ORDINARY_MODELS:
            raise GazeError(
                f"{path} has the distortion_model {model!r}. Use plumb_bob, rational_polynomial "
                "or fisheye."
            )
        verdicts.add(bool(_FISHEYE_NAME.fullmatch(_plain(model))))
    others = [kind for kind in kinds if _OTHER_LENS_NAME.fullmatch(_plain(kind))]
    if others or "xi" in nodes:
        raise GazeError(
            f"{path} is for a lens model that is not supported ({', '.join(others) or 'xi'}). "
            "Calibrate with cv2.calibrateCamera or cv2.fisheye.calibrate."
        )
    for flag in (nodes[key] for key in _FISHEYE_KEYS if key in nodes):
        if flag.isInt():
            verdicts.add(bool(flag.real()))
        elif flag.isString() and flag.string().lower() in _FLAG_WORDS:
            verdicts.add(_FLAG_WORDS[flag.string().lower()])
    if len(verdicts) > 1:
        raise GazeError(
            f"{path} names both a fisheye and another lens model. Name one, as distortion_model."
        )
    if not verdicts and coefficient_count == 4:
        raise GazeError(
            f"{path} has four distortion coefficients, which fit two lens models. Add "
            "`distortion_model: fisheye` if cv2.fisheye made them, or else "
            "`distortion_model: plumb_bob`."
        )
    return any(verdicts)
