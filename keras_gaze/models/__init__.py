"""The networks. Importing this package is all that `keras.models.load_model` needs."""

from keras_gaze.models.af_net import AFNet
from keras_gaze.models.catalogue import NETWORKS, load_model
from keras_gaze.models.eye_pair_net import EyePairNet
from keras_gaze.models.fare_net import FARENet
from keras_gaze.models.gaze_model import GazeModel

__all__ = ["NETWORKS", "AFNet", "EyePairNet", "FARENet", "GazeModel", "load_model"]
