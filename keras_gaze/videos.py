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
_MISSING_END_S = 1.0
_TICKS_A_SECOND = 90_000
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def read_video(path: PathLike, threads: int = 1) -> Iterator[tuple[float, np.ndarray]]:
    """(seconds since the first frame, picture). Damage is raised after the frames before it."""
    try:
        with (
            open(path, "rb") as file,
            av.open(
                file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
            ) as container,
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
    if stream.width * stream.height > MAX_PIXELS:
        raise GazeError(f"its frames have over {MAX_PIXELS // 10**6} megapixels")
    stream.thread_type, stream.thread_count = "AUTO", threads
    stretch, step_s = stream.sample_aspect_ratio or 1, 1 / float(stream.guessed_rate or 25)
    start_s, end_s, convert = None, 0.0, VideoReformatter()
    for frame in container.decode(stream):
        time_s = (start_s or 0) + end_s if frame.pts is None else frame.time
        start_s = time_s if start_s is None else start_s
        lasts_s = (
            float(frame.duration * frame.time_base)
            if frame.duration and frame.time_base
            else step_s
        )
        end_s = time_s - start_s + lasts_s
        rgb = convert.reformat(frame, round(frame.width * stretch), frame.height, "rgb24")
        picture = np.ascontiguousarray(rgb.to_ndarray(), np.uint8)
        turns = round(frame.rotation / 90) % 4
        yield time_s - start_s, cv2.rotate(picture, _TURNS[turns]) if turns else picture
    if start_s is None:
        raise GazeError("the video has no frames")
    if stream.duration and stream.time_base:
        stated_s = float(stream.duration * stream.time_base)
        if end_s + _MISSING_END_S < stated_s:
            raise GazeError(f"the video is cut short, at {end_s:.1f} s of {stated_s:.1f} s")


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[float, np.ndarray], None]]:
    """H.264, without sound. Gives a function that takes each (seconds, picture)."""
    with staged(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream("h264", options={"preset": "veryfast", "crf": "20"})
        tick_s = stream.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
        last_tick = -1

        def add(time_s: float, picture: np.ndarray) -> None:
            nonlocal last_tick
            if last_tick < 0:  # The format needs even sides.
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            last_tick = max(last_tick + 1, round(time_s * _TICKS_A_SECOND))
            frame.pts, frame.time_base = last_tick, tick_s
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode(None))
