"""Finding faces, their eye corners and their pose, with MediaPipe's models on LiteRT."""

from keras_gaze.faces.face import Face
from keras_gaze.faces.finder import FaceFinder

__all__ = ["Face", "FaceFinder"]
