"""Time `predict` on one core, decoding included, beside a peer. Print a Markdown table.

The peer is a command that takes `photos FOLDER` or `video FILE`, and prints `ms_per_frame` in JSON.
"""

import argparse
import csv
import io
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

from keras_gaze import GazeEstimator
from keras_gaze.tracking.prediction import predict


def ours_ms(estimator: GazeEstimator, path: Path) -> float:
    out, started_s = io.StringIO(), time.perf_counter()
    predict([path], out, estimator, threads=1)
    spent_s = time.perf_counter() - started_s
    rows = csv.DictReader(out.getvalue().splitlines())
    return 1000 * spent_s / len({(row["source"], row["frame"]) for row in rows})


def from_the_shell(path: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    # The peak that the system reports for a child would include this process's own.
    script = (
        "import sys, keras_gaze.cli; assert not keras_gaze.cli.main();"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    started_s = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", script, "predict", path])
    return time.perf_counter() - started_s, int(printed.split()[-1]) / 1024


def looped(clip: Path, minutes: float, path: Path) -> Path:
    with av.open(str(clip)) as source, av.open(str(path), "w") as out:
        video = source.streams.video[0]
        stream = out.add_stream_from_template(video)
        assert video.duration and video.time_base
        for shift in range(0, round(60 * minutes / video.time_base), video.duration):
            source.seek(0)
            for packet in source.demux(video):
                if packet.dts is not None and packet.pts is not None:
                    packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
                    packet.stream = stream
                    out.mux(packet)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("video", type=Path)
    parser.add_argument("--peer", type=shlex.split, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--minutes", type=float, nargs="*", default=[1, 60], help="of looped video")
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    estimator = GazeEstimator()
    print("| | keras-gaze | Peer | Ratio |\n|---|---|---|---|")
    for kind in ("photos", "video"):
        path, rounds = getattr(options, kind), []
        for _ in range(options.rounds):
            theirs = json.loads(subprocess.check_output([*options.peer, kind, path]))
            rounds.append((ours_ms(estimator, path), theirs["ms_per_frame"]))
        ours, peers = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {kind} | {ours:.1f} ms | {peers:.1f} ms | {peers / ours:.1f}× |", flush=True)
    photo = min(options.photos.glob("*.jpg"))
    shell_s = statistics.median(from_the_shell(photo)[0] for _ in range(5))
    print(f"\nOne photo from the shell: {shell_s:.2f} s", flush=True)
    for minutes in options.minutes:
        with tempfile.TemporaryDirectory() as scratch:
            spent_s, peak_mb = from_the_shell(
                looped(options.video, minutes, Path(scratch, "v.mp4"))
            )
        print(f"{minutes:g} minutes of video: {spent_s:.0f} s, {peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
