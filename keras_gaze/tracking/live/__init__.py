"""The webcam in a local web page."""

from keras_gaze.tracking.live.server import LiveServer

__all__ = ["LiveServer"]
