"""Video files as upright uint8 RGB frames at their true times, and back."""

import logging
import math
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import Enum, auto
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, path_or_file, staged
from keras_gaze.pictures import MAX_PIXELS

# Named, because a playlist among them could make FFmpeg open other files or addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,dv,ivf,nut,gif,yuv4mpegpipe"
_MISSING_END_S = 0.3
_TICKS_A_SECOND = 90_000
_STATING_THEIR_LENGTH = ("mov", "matroska", "avi")
# FFmpeg's numbers for colour spaces.
_UNSPECIFIED, _RESERVED, _YCGCO, _BT2020, _BT2020_CONSTANT = 2, 3, 8, 9, 10
# Where two transport streams are joined, FFmpeg flags a packet this far before the second.
_PACKETS_BEFORE_A_JOIN = 2
_TimedFrames = Iterator[tuple[float, av.VideoFrame]]
_logger = logging.getLogger(__name__)


class _End(Enum):
    WHOLE = auto()
    IN_LAST_FRAME = auto()
    AT_A_LOSS = auto()


def read_video(path: PathLike | BinaryIO, threads: int = 1) -> Iterator[tuple[float, np.ndarray]]:
    """(seconds since the first frame, picture), of a path or a binary file object.

    Interlaced frames are deinterlaced. Damage is raised after the frames before it.
    A last frame that is incomplete is left out, with a logged warning.
    """
    return _read(path_or_file(path), threads)


def _read(source: Path | BinaryIO, threads: int) -> Iterator[tuple[float, np.ndarray]]:
    name = str(source if isinstance(source, Path) else getattr(source, "name", "The video"))
    try:
        with ExitStack() as stack:
            if isinstance(source, Path):
                if source.is_file() and not source.stat().st_size:
                    raise GazeError("the file is empty")
                source = stack.enter_context(source.open("rb"))
            container = stack.enter_context(
                av.open(source, "r", options={"format_whitelist": _CONTAINERS})
            )
            if (stream := container.streams.best("video")) is None:
                raise GazeError("the file holds no video")
            assert isinstance(stream, av.VideoStream)
            converter, turn, stretch = VideoReformatter(), None, stream.sample_aspect_ratio or 1
            for time_s, frame in _progressive(_frames(container, stream, threads, name)):
                turn = turn or _display_turn(frame)
                picture = _to_rgb(converter, frame, round(frame.width * stretch))
                yield time_s, _upright(picture, turn)
    except av.FFmpegError as error:
        raise GazeError(f"it is damaged, or not a video ({error.strerror})") from None
    except GazeError:
        raise
    except (OSError, ValueError) as error:  # The second is a closed file's.
        cause = getattr(error, "strerror", None) or error
        raise GazeError(f"the video cannot be read: {cause}") from None


def _frames(
    container: av.container.InputContainer, stream: av.VideoStream, threads: int, name: str
) -> _TimedFrames:
    if (decoder := stream.cctx) is None:
        raise GazeError("the video's codec is unknown")
    if decoder.width * decoder.height > MAX_PIXELS:
        raise GazeError(f"its frames have over {MAX_PIXELS // 10**6} megapixels")
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    step_s, tick_s = 1 / float(stream.guessed_rate or 25), stream.time_base or 1
    is_avi, count = container.format.name == "avi", 0
    start_s, time_s, reached_s = 0.0, -step_s, 0.0

    def packets() -> Iterator[av.Packet]:
        nonlocal reached_s
        for packet in container.demux():
            if packet.dts is not None and packet.time_base:
                ticks_in_all = max(packet.dts, packet.pts or 0) + (packet.duration or 0)
                reached_s = max(reached_s, float(ticks_in_all * packet.time_base))
            if packet.stream_index == stream.index and packet.size:
                yield packet

    def damage() -> GazeError:
        return GazeError(
            f"the video is damaged after {count} frames, at {time_s + step_s:.1f} s. To read on "
            "regardless, convert it with a tool such as ffmpeg"
        )

    # A broken frame is damage, unless its packet turns out to be the last.
    is_broken, last_pts = False, None
    for packet in _until_a_loss(packets(), step_s):
        if not isinstance(packet, _End):
            if is_broken:
                raise damage()
            last_pts = packet.pts
        try:
            frames = stream.decode(None if isinstance(packet, _End) else packet)
        except av.InvalidDataError:
            frames, is_broken = [], True
        for frame in frames:
            if frame.is_corrupt or frame.decode_error_flags:
                if is_broken or frame.pts != last_pts:
                    raise damage()
                is_broken = True
                continue
            ticks = frame.dts if is_avi else frame.pts  # AVI stores no times of showing.
            stated_s = start_s + time_s + step_s if ticks is None else float(ticks * tick_s)
            if not count or stated_s - start_s < time_s:  # Joined files start their clocks anew.
                start_s = stated_s - (time_s + step_s)
            time_s, count = stated_s - start_s, count + 1
            yield time_s, frame
        if packet is _End.AT_A_LOSS or (is_broken and packet is _End.IN_LAST_FRAME):
            raise damage()
        is_broken |= packet is _End.IN_LAST_FRAME
    if not count:
        raise damage() if is_broken else GazeError("the video has no frames")
    length_s = stream.frames * float(tick_s) if is_avi else (container.duration or 0) / av.time_base
    if (
        container.format.name.startswith(_STATING_THEIR_LENGTH)
        and reached_s + _MISSING_END_S < length_s
    ):
        raise GazeError(f"the video is cut short, at {reached_s:.1f} s of {length_s:.1f} s")
    if is_broken:
        _logger.warning("%s stops inside its last frame, which is left out.", name)


def _until_a_loss(packets: Iterator[av.Packet], step_s: float) -> Iterator[av.Packet | _End]:
    """The packets before the first that has lost data, and then how they end.

    A join is flagged like a loss, but a keyframe follows it and no time is missing.
    """
    held: list[av.Packet] = []
    for packet in packets:
        if not (held or packet.is_corrupt):
            yield packet
            continue
        held.append(packet)
        if len(held) > 1 and packet.is_keyframe:
            ticks = (packet.dts or 0) - (held[0].dts or 0)
            if ticks * (packet.time_base or 0) > (len(held) - 0.5) * step_s:
                break
            yield from held
            held = []
        elif len(held) > _PACKETS_BEFORE_A_JOIN:
            break
    else:
        yield from held[:-1]
        yield _End.IN_LAST_FRAME if held else _End.WHOLE
        return
    yield _End.AT_A_LOSS


def _progressive(frames: _TimedFrames) -> _TimedFrames:
    """Deinterlace the frames that are flagged as interlaced. The others pass untouched."""

    def kind(timed: tuple[float, av.VideoFrame]) -> tuple[int, int, str] | None:
        _, frame = timed
        return (frame.width, frame.height, frame.format.name) if frame.interlaced_frame else None

    for interlaced, run in groupby(frames, kind):
        yield from (_deinterlaced if interlaced else iter)(run)


def _deinterlaced(frames: _TimedFrames) -> _TimedFrames:
    """One frame for each, at the time of its first field. The filter runs a frame behind."""
    graph = Graph()
    graph.threads = 1
    times_s: deque[float] = deque()

    def ready() -> _TimedFrames:
        with suppress(av.BlockingIOError, av.EOFError):
            while times_s:
                frame = graph.vpull()
                yield times_s.popleft(), frame

    first = next(frames)
    _, frame = first
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:"
        f"time_base=1/{_TICKS_A_SECOND}:colorspace={frame.colorspace:d}:"
        f"range={frame.color_range:d}",
    )
    graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
    damage = None
    try:
        for time_s, frame in chain([first], frames):
            times_s.append(time_s)
            graph.vpush(frame)
            yield from ready()
    except (GazeError, av.FFmpegError) as error:
        damage = error
    graph.vpush(None)
    yield from ready()
    if damage:
        raise damage


def _to_rgb(converter: VideoReformatter, frame: av.VideoFrame, width_px: int) -> np.ndarray:
    if frame.colorspace == _YCGCO:
        return _from_ycgco(converter, frame, width_px)
    # FFmpeg's scaler refuses these two, for which a neighbour is close enough.
    if nearest := {_RESERVED: _UNSPECIFIED, _BT2020_CONSTANT: _BT2020}.get(frame.colorspace):
        frame.colorspace = nearest
    if width_px % 16:  # `reformat_to` refuses these.
        rgb = converter.reformat(frame, width_px, frame.height, "rgb24")
        return np.ascontiguousarray(rgb.to_ndarray(), np.uint8)
    # FFmpeg would take three times as long to make a frame as to fill it.
    picture = np.empty((frame.height, width_px, 3), np.uint8)
    converter.reformat_to(frame, av.VideoFrame.from_numpy_buffer(picture, "rgb24"))
    return picture


def _from_ycgco(converter: VideoReformatter, frame: av.VideoFrame, width_px: int) -> np.ndarray:
    """FFmpeg's scaler lacks this colour space, so it only brings the planes to full size."""
    frame.colorspace = _UNSPECIFIED
    planes = converter.reformat(frame, width_px, frame.height, "yuv444p", dst_color_range="JPEG")
    to_rgb = np.array([[1.0, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]])
    return cv2.transform(cv2.merge(list(planes.to_ndarray())), to_rgb)


def _display_turn(frame: av.VideoFrame) -> list[int]:
    """The matrix that takes stored (x, y) to shown ones. It may mirror as well as turn."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return (
        [1, 0, 0, 1]
        if stored is None
        else np.frombuffer(bytes(stored), "i4")[[0, 1, 3, 4]].tolist()
    )


def _upright(picture: np.ndarray, turn: list[int]) -> np.ndarray:
    x_to_x, x_to_y, y_to_x, y_to_y = turn
    if abs(x_to_y) > abs(x_to_x):
        picture, x_to_x, y_to_y = cv2.transpose(picture), y_to_x, x_to_y
    picture = cv2.flip(picture, 1) if x_to_x < 0 else picture
    return cv2.flip(picture, 0) if y_to_y < 0 else picture


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[float, np.ndarray], None]]:
    """Write a new H.264 file, without sound. Gives a function that takes each (seconds, picture).

    If the pictures change size, the video is as large as the largest, and the rest are scaled up.
    """
    with staged(path, new=True) as draft:
        parts: list[_Encoder] = []
        with ExitStack() as stack:

            def add(time_s: float, picture: np.ndarray) -> None:
                size_px = (picture.shape[1], picture.shape[0])
                if not parts or parts[-1].size_px != size_px:
                    stack.close()
                    file = draft.with_name(f".part-{len(parts)}{draft.suffix}")
                    parts.append(stack.enter_context(closing(_Encoder(file, size_px))))
                parts[-1].add(time_s, picture)

            yield add
        if len(parts) == 1:
            parts[0].path.replace(draft)
        else:
            _join(parts, draft)


class _Encoder:
    """An H.264 file of one size. `times_s` are those of its pictures."""

    def __init__(self, path: Path, size_px: tuple[int, int]) -> None:
        self.path, self.size_px = path, size_px
        self.times_s = array("d")
        self._container = av.open(str(path), "w")
        self._stream = self._container.add_stream(
            "h264", options={"preset": "superfast", "crf": "22"}
        )
        encoder = self._stream.cctx
        encoder.width, encoder.height = (
            side + side % 2 for side in size_px
        )  # It needs even sides.
        encoder.time_base = Fraction(1, _TICKS_A_SECOND)
        self._last_tick = -1

    def add(self, time_s: float, picture: np.ndarray) -> None:
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        self._last_tick = max(self._last_tick + 1, round(time_s * _TICKS_A_SECOND))
        frame.pts, frame.time_base = self._last_tick, Fraction(1, _TICKS_A_SECOND)
        self._container.mux(self._stream.encode(frame))
        self.times_s.append(time_s)

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


def _join(parts: list[_Encoder], path: Path) -> None:
    """A picture of another shape gets black bars."""
    size_px = max((part.size_px for part in parts), key=math.prod)
    with closing(_Encoder(path, size_px)) as whole:
        for part in parts:
            for time_s, (_, picture) in zip(part.times_s, read_video(part.path), strict=True):
                whole.add(time_s, np.asarray(ImageOps.pad(Image.fromarray(picture), size_px)))
