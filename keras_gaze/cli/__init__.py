"""The `keras-gaze` command: arguments and printing, no logic."""

from keras_gaze.cli.main import main

__all__ = ["main"]
