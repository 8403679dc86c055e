"""One person at the live page: their frames, their calibration, and what is saved of them."""

from collections import defaultdict, deque
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from keras_gaze.errors import GazeError
from keras_gaze.files import locked
from keras_gaze.tracking.calibration import MAX_TARGETS, calibrate
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.table import GazeTable
from keras_gaze.tracking.tracker import GazeTracker

_MAX_FRAMES_A_TARGET = 300
_FILES = (("profile", "json"), ("gaze", "csv"))


class Sitting:
    """Nothing is saved before there is a profile. Each new one starts a new pair of files."""

    def __init__(self, estimator: GazeEstimator, folder: Path) -> None:
        self._estimator, self._folder = estimator, folder
        with locked(folder):  # Better to fail now than after a calibration.
            pass
        self._tracker, self._source = GazeTracker(estimator), "webcam"
        self._profile = estimator.profile
        self._looks: defaultdict[tuple[float, ...], deque[Gaze]] = defaultdict(
            partial(deque, maxlen=_MAX_FRAMES_A_TARGET)
        )
        self._file: TextIO | None = None
        self._table: GazeTable | None = None
        self._frames = count()
        self._saved: dict[str, Any] = {}

    def restart(self) -> None:
        """For a page that has just loaded, whose clock starts now. The profile stays."""
        self.close()
        self._looks.clear()
        self._tracker = GazeTracker(self._estimator)
        self._source = f"webcam {datetime.now().astimezone().isoformat(timespec='milliseconds')}"

    def frame(
        self, picture: np.ndarray, time_s: float, target_px: tuple[float, ...] | None
    ) -> dict[str, Any]:
        self._tracker.profile = None if target_px else self._profile
        gazes = self._tracker(picture, time_s)
        own = next((gaze for gaze in gazes if gaze.face == self._tracker.subject), None)
        if target_px:
            if target_px in self._looks or len(self._looks) < MAX_TARGETS:
                self._looks[target_px].extend([own] if own else [])
        elif self._profile:
            self._record(time_s, gazes)
        point_px = None if own is None or own.eyes_closed else own.screen_px
        return {
            "faces": [
                {
                    "face": gaze.face,
                    "is_subject": gaze is own,
                    "box": gaze.box_px.tolist(),
                    "arrows": gaze.arrows_px().tolist(),
                }
                for gaze in gazes
            ],
            "state": _state(own, gazes),
            "point_px": None if point_px is None else point_px.tolist(),
            "saved": self._saved,
        }

    def choose(self, face: int) -> None:
        """Looks that were gathered so far are someone else's."""
        self._tracker.choose(face)
        self._looks.clear()

    def forget_targets(self) -> None:
        self._looks.clear()

    def calibrate(self, **screen: Any) -> None:
        looks = [(target_px, list(gazes)) for target_px, gazes in self._looks.items()]
        self._looks.clear()
        self._profile = calibrate(self._estimator, looks, **screen)
        self.close()
        self._begin_files()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._table = None

    def _begin_files(self) -> GazeTable:
        assert self._profile
        for number in count(1):
            profile, table = (self._folder / f"{name}-{number}.{kind}" for name, kind in _FILES)
            if not (profile.exists() or table.exists()):
                break
        try:
            self._profile.save(profile)
            self._file = table.open("x", 1, "utf-8", newline="")
        except OSError as error:
            raise GazeError(f"Cannot save in {self._folder}: {error.strerror}.") from None
        self._table, self._frames = GazeTable(self._file, with_screen=True), count()
        self._saved = {
            "profile": str(profile.resolve()),
            "table": str(table.resolve()),
            "error_deg": self._profile.error_deg,
            "screen_size_px": self._profile.screen.size_px,
            "missed": self._profile.targets_missed,
        }
        return self._table

    def _record(self, time_s: float, gazes: list[Gaze]) -> None:
        (self._table or self._begin_files()).add(self._source, next(self._frames), time_s, gazes)


def _state(own: Gaze | None, gazes: list[Gaze]) -> str:
    if own is None:
        return "someone else" if gazes else "no face"
    return own.flag or "tracking"
