"""Gaze from photos, videos and the webcam. Nothing here loads TensorFlow."""

from keras_gaze.tracking.calibration import calibrate
from keras_gaze.tracking.drawing import draw
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.gaze import Gaze
from keras_gaze.tracking.network import Network
from keras_gaze.tracking.profile import Profile
from keras_gaze.tracking.tracker import GazeTracker

__all__ = ["Gaze", "GazeEstimator", "GazeTracker", "Network", "Profile", "calibrate", "draw"]
