"""The networks. Importing this package is all that `keras.models.load_model` needs."""

from keras_gaze.models.af_net import AFNet, ExtractNet
from keras_gaze.models.catalogue import NETWORKS, load_model
from keras_gaze.models.dilated_net import DilatedNet
from keras_gaze.models.eye_pair_net import EyePairNet
from keras_gaze.models.fare_net import ARENet, ARNet, FARENet, FARNet, FARNetStar
from keras_gaze.models.full_face import FullFace
from keras_gaze.models.gaze_model import GazeModel
from keras_gaze.models.gazenet import GazeNet
from keras_gaze.models.itracker import ITracker
from keras_gaze.models.mnist import Mnist
from keras_gaze.models.random_forest import RandomForest
from keras_gaze.models.rt_gene import RTGene

__all__ = [
    "AFNet",
    "ARENet",
    "ARNet",
    "DilatedNet",
    "ExtractNet",
    "EyePairNet",
    "FARENet",
    "FARNet",
    "FARNetStar",
    "FullFace",
    "GazeModel",
    "GazeNet",
    "ITracker",
    "Mnist",
    "NETWORKS",
    "RTGene",
    "RandomForest",
    "load_model",
]
