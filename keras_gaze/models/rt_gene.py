"""The network of Fischer, Chang and Demiris, "RT-GENE" (2018)."""

from dataclasses import replace

import keras
from keras import layers

from keras_gaze.geometry.eyes import SIDES
from keras_gaze.models.baseline import Baseline, Parts
from keras_gaze.models.blocks import HeadAngles, normalised, scaled, through
from keras_gaze.models.directions import Tensor
from keras_gaze.models.recipe import Recipe


@keras.saving.register_keras_serializable("keras_gaze")
class RTGene(Baseline):
    NAME = "rt-gene"
    SUMMARY = "Baseline: a VGG-16 for each eye, with the head's angles"
    STARTS_FROM_IMAGENET = True
    LEARNING_RATES = {"estimator": 0.00075}

    @staticmethod
    def connect(parts: Parts) -> dict[str, Tensor]:
        eyes = []
        for side in SIDES:
            tower = [
                *parts.vgg16(side, 2, 2, 2, 2, 2),
                layers.GlobalAveragePooling2D(name=f"{side}_mean"),
                *parts.blocks(side, batch_norm=True).dense("dense", 1024),
            ]
            eyes.append(through(tower, parts.eye(side, colour=True)))
        both = layers.Concatenate(name="eyes")(eyes)
        both = layers.Dense(scaled(512, parts.width), name="eyes_dense")(both)
        head_rad = HeadAngles(name="head_angles")(parts.inputs["head_direction"])
        stack = [
            layers.Concatenate(name="with_head"),
            *normalised("with_head"),
            layers.Dense(scaled(256, parts.width), name="all_dense"),
        ]
        return parts.gaze(through(stack, [both, head_rad]))

    def training_recipe(self, sample_count: int) -> Recipe:
        recipe = super().training_recipe(sample_count)
        if self.hyperparameters["recipe"] == "paper":
            return replace(recipe, epochs=4, batch_size=512, adam_beta_2=0.95)
        return recipe
