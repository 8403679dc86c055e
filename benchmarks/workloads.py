"""Inputs of any size, for the speed benchmarks."""

import shutil
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import scipy.io

from keras_gaze import SAMPLE_MANIFEST, read_video

_MPII_PEOPLE = 15
_MPII_CAMERA = {
    "cameraMatrix": np.array([[995.0, 0, 640], [0, 995, 360], [0, 0, 1]]),
    "distCoeffs": np.array([-0.16, 0.67, 0, 0, -1.02]),
}
_MPII_LABEL = "0 " * 14 + "0 0 0 0 0 500 0 23 500 -50 100 -20 left"


def write_manifest(path: Path, rows: int) -> None:
    """The embedded sample, over and over."""
    table = pd.read_csv(SAMPLE_MANIFEST)
    table["image"] = [SAMPLE_MANIFEST.parent / name for name in table["image"]]
    table.iloc[np.arange(rows) % len(table)].to_csv(path, index=False)


def write_mpiifacegaze(folder: Path, frames: int) -> None:
    """Of 720p. As in the real set, all but the face is black."""
    jpegs = []
    for path in sorted(SAMPLE_MANIFEST.parent.glob("*/000.jpg")):
        frame = np.zeros((720, 1280, 3), np.uint8)
        frame[110:610, 440:840] = cv2.resize(np.asarray(cv2.imread(str(path))), (400, 500))
        jpegs.append(cv2.imencode(".jpg", frame)[1].tobytes())
    for number in range(_MPII_PEOPLE):
        person = folder / f"p{number:02d}"
        for name in ("Calibration", "day01"):
            (person / name).mkdir(parents=True)
        scipy.io.savemat(person / "Calibration/Camera.mat", _MPII_CAMERA)
        names = [f"day01/{index:05d}.jpg" for index in range(frames // _MPII_PEOPLE)]
        for name, jpeg in zip(names, cycle(jpegs)):
            (person / name).write_bytes(jpeg)
        (person / f"{person.name}.txt").write_text("".join(f"{n} {_MPII_LABEL}\n" for n in names))


def copy_photos(source: Path, folder: Path, count: int) -> None:
    folder.mkdir()
    for number, path in enumerate(islice(cycle(sorted(source.glob("*.jpg"))), count)):
        shutil.copyfile(path, folder / f"{number}.jpg")


def loop_video(clip: Path, path: Path, seconds: float) -> Path:
    with av.open(str(clip)) as source, av.open(str(path), "w") as out:
        video = source.streams.video[0]
        stream = out.add_stream_from_template(video)
        assert video.duration and video.time_base
        end = round(seconds / float(video.time_base))
        for shift in range(0, end, video.duration):
            source.seek(0)
            for packet in source.demux(video):
                if packet.dts is not None and packet.pts is not None and packet.dts + shift < end:
                    packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
                    packet.stream = stream
                    out.mux(packet)
    return path


def write_webcam(clip: Path, path: Path) -> None:
    """What Chromium can take for a camera of 720p, at 60 frames a second."""
    with path.open("wb") as file:
        file.write(b"YUV4MPEG2 W1280 H720 F60:1 Ip C420\n")
        for _, picture in islice(read_video(clip), 50, 110):
            planes = cv2.cvtColor(cv2.resize(picture, (1280, 720)), cv2.COLOR_RGB2YUV_I420)
            file.write(b"FRAME\n" + planes.tobytes())
