"""Picture files as upright uint8 RGB arrays."""

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike

MAX_PIXELS = 120_000_000
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF")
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
)


def read_picture(path: PathLike) -> np.ndarray:
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if picture.format == "JPEG":  # Pillow takes twice as long to hand over the pixels.
                return _decode_jpeg(path)
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                return np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
            return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except FileNotFoundError:
        raise GazeError("the picture is missing") from None
    except UnidentifiedImageError:
        raise GazeError(f"the file is not a picture ({', '.join(_FORMATS)})") from None
    except Image.DecompressionBombError:
        raise GazeError(f"the picture has over {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GazeError(f"the picture cannot be read: {cause}") from None


def _decode_jpeg(path: PathLike) -> np.ndarray:
    rgb = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None:
        raise OSError("it is truncated or damaged")
    return rgb
