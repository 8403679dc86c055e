"""Picture files as upright uint8 RGB arrays."""

import io
import math
import re
import struct
from contextlib import suppress
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, path_or_file, read_limited

MAX_PIXELS = 120_000_000
_MAX_FILE_MB = 1000
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pnm", ".gif", ".avif", ".heic", ".heif", ".hif"),
)
_END_OF_JPEG = b"\xff\xd9"
# Any marker but those that stand alone, such as a restart within a scan.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_SCAN, _JPEG_SEQUENTIAL, _JPEG_PROGRESSIVE = 0xDA, (0xC0, 0xC1, 0xC9), (0xC2, 0xCA)
_JPEG_RESTART, _JPEG_FILLER = re.compile(rb"\xff[\xd0-\xd7]"), b"\x5a" * 64
_JPEG_DAMAGE = re.compile("premature end|bad .* code|instead of RST|progression", re.IGNORECASE)
_JPEG_SURPLUS = re.compile(r"(\d+) extraneous bytes before marker 0x(d[0-9])")
_MAX_JPEG_PADDING_BYTES = 8
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_EXIF_FIELDS_OF_VIEW_DEG = (1, 120)
_EXIF_FAULTS = (OSError, SyntaxError, ValueError, TypeError, OverflowError, struct.error)
# Sensors from compact cameras' to medium format: (least and most width in mm, largest pixel in µm).
_SENSORS = ((4.5, 10, 2.5), (12, 14, 3), (17, 19, 4.5), (21, 25, 8), (35, 38, 9), (43, 55, 9))
_FIRMWARE = re.compile(r"firmware|^(v|ver|version)?[ .]*\d[\d.]*[a-z]?\W*$", re.IGNORECASE)


class Photo(NamedTuple):
    """A picture, and the angle that its longer side spans if the file's EXIF data tell it."""

    picture: np.ndarray
    field_of_view_deg: float | None


def read_photo(file: PathLike | BinaryIO) -> Photo:
    """Read a path or a binary file object. `estimator(*photo)` then allows for its lens."""
    source = path_or_file(file)
    try:
        content = source if isinstance(source, Path) else _buffered(source)
        with _open(content) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture = _decode(image, content)
            with suppress(*_EXIF_FAULTS):
                return Photo(picture, _field_of_view_deg(image.getexif(), picture.shape[:2]))
            return Photo(picture, None)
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


def read_picture(path: PathLike | BinaryIO) -> np.ndarray:
    """The pixels alone, of a path or a binary file object."""
    return read_photo(path).picture


def decode_picture(content: bytes) -> np.ndarray:
    return read_picture(io.BytesIO(content))


def is_picture(path: Path) -> bool:
    """Whether the file begins like a picture, whatever its name."""
    try:
        _open(path).close()
    except UnidentifiedImageError:
        return False
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError):
        pass  # Reading it will say what is wrong.
    return True


def _buffered(file: BinaryIO) -> io.BytesIO:
    content = io.BytesIO()
    while block := file.read(1 << 20):
        content.write(block)
        if content.tell() > _MAX_FILE_MB * 10**6:
            raise GazeError(f"the file is larger than {_MAX_FILE_MB} MB")
    return content


def _bytes_of(file: Path | io.BytesIO) -> bytes:
    return read_limited(file, _MAX_FILE_MB) if isinstance(file, Path) else file.getvalue()


def _open(file: Path | io.BytesIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        import pillow_heif  # Only now, as it is slow to load.

        pillow_heif.register_heif_opener()
        return Image.open(file, formats=["HEIF"])


def _decode(image: Image.Image, file: Path | io.BytesIO) -> np.ndarray:
    if image.format in ("JPEG", "MPO"):  # Pillow is slower over these, and hides their damage.
        orientation = None
        with suppress(*_EXIF_FAULTS):
            orientation = image.getexif().get(ExifTags.Base.Orientation)
        return _upright(_decode_jpeg(_bytes_of(file)), orientation)
    image.load()
    with suppress(*_EXIF_FAULTS):
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them.
        return np.dstack([_to_8_bits(np.asarray(image))] * 3)
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # Pillow keeps only the high byte of 16-bit colour, which 12 bits hardly reach.
    if image.format in ("PNG", "TIFF", "PPM") and rgb.max() <= 16:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        bgr = cv2.imdecode(np.frombuffer(_bytes_of(file), np.uint8), flags)
        if bgr is not None and bgr.dtype == np.uint16:
            return _to_8_bits(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    return rgb


def _to_8_bits(levels: np.ndarray) -> np.ndarray:
    """Machine-vision cameras put 10 or 12 bits into 16."""
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() >= 2**16:
        raise OSError("its levels are not whole numbers of up to 16 bits")
    bits = next(bits for bits in (8, 10, 12, 16) if levels.max() < 2**bits)
    return (levels >> bits - 8).astype(np.uint8)


def _decode_jpeg(content: bytes) -> np.ndarray:
    with suppress(ValueError):
        return np.asarray(simplejpeg.decode_jpeg(content, strict=True))
    body, is_ended = _tidied_jpeg(content)
    try:
        return np.asarray(simplejpeg.decode_jpeg(body + _END_OF_JPEG, strict=True))
    except ValueError as complaint:
        if _is_damage(str(complaint), body + _END_OF_JPEG):
            raise OSError("it is truncated or damaged") from None
    if not is_ended and body.endswith(zeros := bytes(_MAX_JPEG_PADDING_BYTES)):
        body = body.rstrip(b"\0") + zeros  # An unfinished download may be filled up with zeros.
    # That complaint may hide a cut. The pixels then depend on what follows the data.
    restarts = len(_JPEG_RESTART.findall(body, body.rfind(bytes([0xFF, _JPEG_SCAN]))))
    more_data = _JPEG_FILLER + bytes([0xFF, 0xD0 + restarts % 8]) + _JPEG_FILLER
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    rgb, continued = (
        cv2.imdecode(np.frombuffer(body + tail + _END_OF_JPEG, np.uint8), flags)
        for tail in (b"", more_data)
    )
    if rgb is None or continued is None or not np.array_equal(rgb, continued):
        raise OSError("it is truncated or damaged")
    return rgb


def _tidied_jpeg(content: bytes) -> tuple[bytes, bool]:
    """The file up to its end marker, and whether it has one. Some cameras leave that out.

    libjpeg reports only its first complaint, so the headers' harmless faults are mended.
    """
    parts, position, is_progressive = [content[:2]], 2, False
    awaited: set[tuple[int, int]] = set()  # (component, coefficient), until a scan completes it.
    while (marker := _JPEG_MARKER.search(content, position)) and marker[0] != _END_OF_JPEG:
        position = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2], "big")
        if not marker.end() + 2 <= position <= len(content):
            break
        kind, segment = marker[0][1], bytearray(content[marker.start() : position])
        if segment.startswith(b"JFIF\0", 4):
            segment[9:10] = b"\1"  # The major version.
        elif kind in _JPEG_SEQUENTIAL + _JPEG_PROGRESSIVE:
            awaited = set(product(segment[10::3], range(64)))
            is_progressive = kind in _JPEG_PROGRESSIVE
        elif kind == _JPEG_SCAN:
            if awaited and not is_progressive:
                segment[-3:] = (0, 63, 0)
            first, last, bits = segment[-3:]
            if not bits & 0x0F:
                awaited -= set(product(segment[5:-3:2], range(first, last + 1)))
            following = _JPEG_MARKER.search(content, position)
            segment += content[position : following.start() if following else None].rstrip(b"\xff")
        parts.append(bytes(segment))
    is_ended = marker is not None and marker[0] == _END_OF_JPEG
    if awaited and not is_ended:
        raise OSError("it is truncated or damaged")
    return b"".join(parts), is_ended


def _is_damage(complaint: str, content: bytes) -> bool:
    """libjpeg also complains of the odd headers and padding in many cameras' sound files."""
    if surplus := _JPEG_SURPLUS.search(complaint):
        zeros_then_marker = bytes(_MAX_JPEG_PADDING_BYTES) + bytes.fromhex(f"ff{surplus[2]}")
        return int(surplus[1]) > _MAX_JPEG_PADDING_BYTES and zeros_then_marker not in content
    return bool(_JPEG_DAMAGE.search(complaint))


def _upright(picture: np.ndarray, orientation: Any) -> np.ndarray:
    """Apply an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        picture = cv2.transpose(picture)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return picture if flip is None else cv2.flip(picture, flip)


def _field_of_view_deg(exif: Image.Exif, size_px: tuple[int, ...]) -> float | None:
    """A picture of another shape than EXIF records is taken as the largest crop of that shape."""
    tag, tags = ExifTags.Base, exif.get_ifd(ExifTags.IFD.Exif)

    def positive(key: int) -> float:
        value = tags.get(key)
        return float(value) if isinstance(value, Real) and float(value) > 0 else 0.0

    recorded_px = (positive(tag.ExifImageWidth), positive(tag.ExifImageHeight))
    sides_px = sorted(recorded_px if all(recorded_px) else size_px)
    focal_px = positive(tag.FocalLengthIn35mmFilm) * math.hypot(*sides_px) / _FULL_FRAME_DIAGONAL_MM
    if not focal_px and not _is_edited(exif):
        unit_mm = _MM_PER_RESOLUTION_UNIT.get(int(positive(tag.FocalPlaneResolutionUnit)), 25.4)
        px_per_mm = positive(tag.FocalPlaneXResolution) / unit_mm
        if px_per_mm and _is_sensor(sides_px[1] / px_per_mm, 1000 / px_per_mm):
            focal_px = positive(tag.FocalLength) * px_per_mm
    focal_px *= max(now / then for now, then in zip(sorted(size_px), sides_px, strict=True))
    angle_deg = math.degrees(2 * math.atan2(max(size_px) / 2, focal_px))
    narrowest_deg, widest_deg = _EXIF_FIELDS_OF_VIEW_DEG
    return angle_deg if narrowest_deg <= angle_deg <= widest_deg else None


def _is_edited(exif: Image.Exif) -> bool:
    """Editors change the recorded size, but not the sensor's resolution that belongs with it.

    They sign as the software, where a camera puts its firmware's version or its own name.
    """
    software, model = (
        str(exif.get(key, "")).strip("\0 ") for key in (ExifTags.Base.Software, ExifTags.Base.Model)
    )
    return bool(software) and not (_FIRMWARE.search(software) or (model and model in software))


def _is_sensor(width_mm: float, pixel_um: float) -> bool:
    """A resized photo implies a sensor that nobody makes, such as a tiny one with large pixels."""
    return any(least <= width_mm <= most and pixel_um <= pixel for least, most, pixel in _SENSORS)
