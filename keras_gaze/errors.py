"""Errors that a user can put right."""


class GazeError(ValueError):
    """Bad input or settings. The message names the cause and what to do about it."""


def check_format_version(found: int, newest: int, what: str) -> None:
    if found > newest:
        raise GazeError(
            f"{what} has format version {found}, and this keras-gaze reads up to {newest}. "
            "Upgrade keras-gaze."
        )


class WorkerLost(GazeError):
    """Another machine of the run has gone. A new process can wait for it, and continue."""
