"""Video files as upright uint8 RGB frames at their true times, and back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike, staged
from keras_gaze.pictures import MAX_PIXELS

# Named, because a playlist among them could make FFmpeg open other files or addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,yuv4mpegpipe"
_MISSING_END_S = 0.3
_TICKS_A_SECOND = 90_000
_STATING_THEIR_LENGTH = ("mov", "matroska", "avi")


def read_video(path: PathLike, threads: int = 1) -> Iterator[tuple[float, np.ndarray]]:
    """(seconds since the first frame, picture). Damage is raised after the frames before it."""
    try:
        if Path(path).is_file() and not Path(path).stat().st_size:
            raise GazeError("the file is empty")
        with (
            open(path, "rb") as file,
            av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as container,
        ):
            if (stream := container.streams.best("video")) is None:
                raise GazeError("the file holds no video")
            assert isinstance(stream, av.VideoStream)
            yield from _frames(container, stream, threads)
    except av.FFmpegError as error:
        raise GazeError(f"it is damaged, or not a video ({error.strerror})") from None
    except OSError as error:
        raise GazeError(f"the video cannot be read: {error.strerror}") from None


def _frames(
    container: av.container.InputContainer, stream: av.VideoStream, threads: int
) -> Iterator[tuple[float, np.ndarray]]:
    if (decoder := stream.cctx) is None:
        raise GazeError("the video's codec is unknown")
    if decoder.width * decoder.height > MAX_PIXELS:
        raise GazeError(f"its frames have over {MAX_PIXELS // 10**6} megapixels")
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    stretch, step_s = stream.sample_aspect_ratio or 1, 1 / float(stream.guessed_rate or 25)
    tick_s = stream.time_base or 1
    converter, turn, is_avi = VideoReformatter(), None, container.format.name == "avi"
    start_s, time_s, reached_s = 0.0, -step_s, 0.0
    for packet in container.demux():
        if packet.dts is not None and packet.time_base:
            ticks_in_all = max(packet.dts, packet.pts or 0) + (packet.duration or 0)
            reached_s = max(reached_s, float(ticks_in_all * packet.time_base))
        for frame in stream.decode(packet) if packet.stream_index == stream.index else ():
            ticks = frame.dts if is_avi else frame.pts  # AVI stores no times of showing.
            stated_s = start_s + time_s + step_s if ticks is None else float(ticks * tick_s)
            if turn is None or stated_s - start_s < time_s:  # Joined files start their clocks anew.
                start_s = stated_s - (time_s + step_s)
            time_s, turn = stated_s - start_s, turn or _display_turn(frame)
            yield time_s, _upright(_to_rgb(converter, frame, round(frame.width * stretch)), turn)
    if turn is None:
        raise GazeError("the video has no frames")
    length_s = stream.frames * float(tick_s) if is_avi else (container.duration or 0) / av.time_base
    if (
        container.format.name.startswith(_STATING_THEIR_LENGTH)
        and reached_s + _MISSING_END_S < length_s
    ):
        raise GazeError(f"the video is cut short, at {reached_s:.1f} s of {length_s:.1f} s")


def _to_rgb(converter: VideoReformatter, frame: av.VideoFrame, width_px: int) -> np.ndarray:
    if width_px % 16:  # `reformat_to` refuses these.
        rgb = converter.reformat(frame, width_px, frame.height, "rgb24")
        return np.ascontiguousarray(rgb.to_ndarray(), np.uint8)
    # FFmpeg would take three times as long to make a frame as to fill it.
    picture = np.empty((frame.height, width_px, 3), np.uint8)
    converter.reformat_to(frame, av.VideoFrame.from_numpy_buffer(picture, "rgb24"))
    return picture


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
    """H.264, without sound. Gives a function that takes each (seconds, picture)."""
    with staged(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream("h264", options={"preset": "superfast", "crf": "22"})
        tick_s = stream.cctx.time_base = Fraction(1, _TICKS_A_SECOND)
        last_tick = -1

        def add(time_s: float, picture: np.ndarray) -> None:
            nonlocal last_tick
            if last_tick < 0:  # The format needs even sides.
                stream.cctx.height, stream.cctx.width = (
                    side + side % 2 for side in picture.shape[:2]
                )
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            last_tick = max(last_tick + 1, round(time_s * _TICKS_A_SECOND))
            frame.pts, frame.time_base = last_tick, tick_s
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode(None))
