"""Time every feature on a small input and on one ten times larger, and print Markdown tables.

The peer is a command that takes `photos FOLDER` or `video FILE`, and prints `ms_per_frame` in JSON.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import features
from stopwatch import apart, command_s

_PARTS = ("peer", "features", "steps", "hour")
_RECORDS, _PEER_ROUNDS = 480, 3


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


def _jobs(photos: Path, video: Path, times: int) -> Iterator[tuple[Any, ...]]:
    """(name, the small input's size, job, its arguments), in the current folder."""
    import workloads

    workloads.write_manifest(Path("labels.csv"), _RECORDS * times)
    workloads.write_mpiifacegaze(Path("mpii"), 150 * times)
    workloads.copy_photos(photos, Path("photos"), 50 * times)
    workloads.loop_video(video, Path("clip.mp4"), 4 * times)
    workloads.write_webcam(video, webcam := Path("webcam.y4m").resolve())
    apart(features.save_network, Path("net.keras"), times)
    commands = [
        ("tracking", "predict photos", "50 photos"),
        ("tracking", "predict clip.mp4", "4 s"),
        ("tracking", "predict clip.mp4 --draw out.mp4", "4 s"),
        ("records", "prepare labels.csv records", f"{_RECORDS} pictures"),
        ("records", "prepare mpii out --subset all", "150 of 720p"),
        ("training", "train records run --model distilled-eyes --epochs 1", f"{_RECORDS} samples"),
        ("evaluation", "evaluate records", f"{_RECORDS} samples"),
        ("evaluation", "evaluate records --calibrate 9", f"{_RECORDS} samples"),
        ("evaluation", "evaluate records --report report", f"{_RECORDS} samples"),
        ("export", "export --model net.keras", "1.4 MB"),
        ("export", "export --model net.keras --format litert", "1.4 MB"),
    ]
    for package, line, size in commands:
        yield f"`{line}`", size, command_s, package, *line.split()
    yield "The input pipeline", f"{_RECORDS} samples", features.pipeline_s, Path("records")
    for kind, suffix in (("SavedModel", ""), ("LiteRT file", "-litert")):
        folder = Path(f"savedmodels/eye-pair-net{suffix}/1")
        yield f"100 calls of the {kind}", "1.4 MB", features.exported_s, folder, 100
    yield "The live page", "50 frames", features.live_s, webcam, 50 * times


def time_features(photos: Path, video: Path) -> None:
    _heading("Import", "Seconds", "Peak MB")
    for module in ("keras_gaze", "keras_gaze.tracking", "keras_gaze.training"):
        seconds, _, peak_mb = apart(features.import_s, module)
        _row(f"`{module}`", f"{seconds:.2f}", f"{peak_mb:.0f}")
    results: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for name, size, *job in _jobs(photos, video, times):
                results.setdefault((name, size), []).append(apart(*job))
    _heading("", "Small input", "Seconds in Python", "As a whole process", "Peak MB")
    for names, runs in results.items():
        columns = zip(zip(*runs, strict=True), (2, 1, 0), strict=True)
        _row(*names, *("; ".join(f"{v:.{places}f}" for v in pair) for pair, places in columns))


def time_steps(width: float) -> None:
    import workloads
    from keras_gaze.models import NETWORKS

    _heading("Network", "Milliseconds a step, for batches of 10; 100", "Over the bare", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        workloads.write_manifest(Path("labels.csv"), _RECORDS)
        apart(command_s, "records", "prepare", "labels.csv", "records")
        for name in (name for name, network in NETWORKS.items() if network.EXPORTS):
            pairs_ms, _, peak_mb = apart(features.steps_ms, Path("records"), name, width)
            _row(
                f"`{name}`",
                "; ".join(f"{fit_ms:.0f}" for fit_ms, _ in pairs_ms),
                "; ".join(f"{fit_ms / bare_ms - 1:+.0%}" for fit_ms, bare_ms in pairs_ms),
                f"{peak_mb:.0f}",
            )


def time_beside_peer(photos: Path, video: Path, peer: list[str]) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    _heading("On one core", "keras-gaze", "Peer", "Ratio")
    for kind, path in (("photos", photos), ("video", video)):
        rounds = []
        for _ in range(_PEER_ROUNDS):
            theirs = json.loads(subprocess.check_output([*peer, kind, path]))
            rounds.append((apart(features.frame_ms, path)[0], theirs["ms_per_frame"]))
        ours_ms, peers_ms = map(statistics.median, zip(*rounds, strict=True))
        _row(kind, f"{ours_ms:.1f} ms", f"{peers_ms:.1f} ms", f"{peers_ms / ours_ms:.1f}×")
    photo = min(photos.glob("*.jpg"))
    shell_s = statistics.median(apart(command_s, "cli", "predict", photo)[1] for _ in range(5))
    print(f"\nOne photo, as a whole process: {shell_s:.2f} s")
    os.sched_setaffinity(0, cores)


def time_an_hour(video: Path) -> None:
    import workloads

    _heading("Minutes of video", "Seconds", "Peak MB")
    for minutes in (1, 60):
        with tempfile.TemporaryDirectory() as scratch:
            looped = workloads.loop_video(video, Path(scratch, "clip.mp4"), 60 * minutes)
            seconds, _, peak_mb = apart(command_s, "tracking", "predict", looped)
        _row(minutes, f"{seconds:.0f}", f"{peak_mb:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of JPEGs of faces")
    add("video", type=Path, help="an MP4 of a face")
    add("--peer", type=shlex.split, help="a command to compare with")
    add("--width", type=float, default=0.25, help="of the networks whose steps are timed")
    add("--only", nargs="+", choices=_PARTS, default=_PARTS[:3], help="default: all but hour")
    options = parser.parse_args()
    photos, video = options.photos.resolve(), options.video.resolve()
    if "peer" in options.only and options.peer:
        time_beside_peer(photos, video, options.peer)
    if "features" in options.only:
        time_features(photos, video)
    if "steps" in options.only:
        time_steps(options.width)
    if "hour" in options.only:
        time_an_hour(video)


if __name__ == "__main__":
    main()
