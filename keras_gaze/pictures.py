"""Picture files as upright uint8 RGB arrays."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, read_limited

MAX_PIXELS = 120_000_000
_MAX_JPEG_MB = 1000
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")
PICTURE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".gif",
    ".avif",
    ".heic",
    ".heif",
    ".hif",
    ".jfif",
)


def read_picture(path: PathLike) -> np.ndarray:
    return _read(Path(path))


def decode_picture(content: bytes) -> np.ndarray:
    return _read(io.BytesIO(content))


def _open(file: Path | io.BytesIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        import pi_heif  # Only now, as it is slow to load.

        pi_heif.register_heif_opener()
        return Image.open(file, formats=["HEIF"])


def _read(file: Path | io.BytesIO) -> np.ndarray:
    try:
        with _open(file) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if picture.format in ("JPEG", "MPO"):  # Pillow takes twice as long over these.
                return _decode_jpeg(
                    read_limited(file, _MAX_JPEG_MB) if isinstance(file, Path) else file.getvalue()
                )
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them.
                return _from_deep_grey(np.asarray(picture))
            return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except GazeError:
        raise
    except FileNotFoundError:
        raise GazeError("the picture is missing") from None
    except UnidentifiedImageError:
        raise GazeError(
            f"the file is not a picture ({', '.join(_FORMATS)}, HEIC), or is cut short"
        ) from None
    except Image.DecompressionBombError:
        raise GazeError(f"the picture has over {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GazeError(f"the picture cannot be read: {cause}") from None


def _from_deep_grey(levels: np.ndarray) -> np.ndarray:
    """Machine-vision cameras put 10 or 12 bits into 16."""
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() >= 2**16:
        raise OSError("its levels are not whole numbers of up to 16 bits")
    bits = next(bits for bits in (8, 10, 12, 16) if levels.max() < 2**bits)
    return np.dstack([(levels >> bits - 8).astype(np.uint8)] * 3)


def _decode_jpeg(content: bytes) -> np.ndarray:
    rgb = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None:
        raise OSError("it is truncated or damaged")
    return rgb
