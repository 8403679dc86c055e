"""What every export computes, and the check that it computes it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_gaze.errors import GazeError
from keras_gaze.geometry import CROP_NAMES, angle_between_deg
from keras_gaze.models import GazeModel
from keras_gaze.models.directions import DEGREES_PER_RADIAN, to_angles_rad
from keras_gaze.models.inputs import made_up_inputs
from keras_gaze.presets import DESCRIPTION_VERSION

_TOLERANCE = 0.01


def exported_network(model: GazeModel) -> keras.Model:
    if keras.backend.backend() != "tensorflow":
        raise GazeError("Export needs KERAS_BACKEND=tensorflow. The .keras file loads there.")
    if not model.EXPORTS:
        raise GazeError(
            f"{model.name} can be trained and evaluated, but not exported or run by predict."
        )
    return model.in_float32().inference_model()


def describe(model: GazeModel) -> dict[str, Any]:
    """All that a caller must know to cut the inputs and to read the answers."""
    return {
        "format_version": DESCRIPTION_VERSION,
        "network": {"name": model.name, **model.hyperparameters},
        "inputs": list(model.input),
        "crop_settings": asdict(model.crop_settings),
        "visible_box": model.visible_box,
        "gaze_frame": model.provenance.gaze_frame,
        "gaze_origin": model.provenance.gaze_origin,
        "renders_alone": model.provenance.is_renders_alone,
        "is_preset": model.provenance.is_preset,
        "training_data_licences": model.provenance.licences,
    }


def serving_function(network: keras.Model, batch_size: int | None = None) -> Any:
    @tf.function(autograph=False)
    def serve(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        # TF Serving's session would let a crop of another size through, to a wrong gaze.
        inputs = {
            name: tf.ensure_shape(values, specs[name].shape) for name, values in inputs.items()
        }
        outputs = network(inputs, training=False)
        pitch, yaw = tf.unstack(to_angles_rad(outputs["gaze"]) * DEGREES_PER_RADIAN, axis=-1)
        return {**outputs, "pitch_deg": pitch, "yaw_deg": yaw}

    specs = {
        name: tf.TensorSpec((batch_size, *tensor.shape[1:]), tensor.dtype, name)
        for name, tensor in network.input.items()
    }
    return serve.get_concrete_function(**specs)


def decoding_function(serve: Any) -> Any:
    """The same, with each crop as a JPEG or PNG file's bytes, under `<crop>_bytes`."""
    _, specs = serve.structured_input_signature

    def decoded(files: tf.Tensor, spec: tf.TensorSpec) -> tf.Tensor:
        def decode(file: tf.Tensor) -> tf.Tensor:
            # This reads PNG too. Another size fails: stretching it would give a wrong gaze.
            crop = tf.io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE")
            return tf.ensure_shape(crop, spec.shape[1:])

        return tf.map_fn(decode, files, fn_output_signature=tf.uint8)

    @tf.function(autograph=False)
    def serve_encoded(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        crops = {n: decoded(inputs.pop(f"{n}_bytes"), specs[n]) for n in specs if n in CROP_NAMES}
        return serve(**crops, **inputs)

    encoded_specs = [
        tf.TensorSpec((None,), tf.string, f"{name}_bytes") if name in CROP_NAMES else spec
        for name, spec in specs.items()
    ]
    return serve_encoded.get_concrete_function(**{spec.name: spec for spec in encoded_specs})


def encoded(inputs: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """As `decoding_function` takes them."""
    files = {f"{n}_bytes": tf.io.encode_png(v) for n, v in inputs.items() if n in CROP_NAMES}
    return files | {name: values for name, values in inputs.items() if name not in CROP_NAMES}


def save_signatures(network: keras.Model, signatures: Any, folder: str) -> None:
    # `model.export` would store each weight twice (keras#23553).
    module = tf.Module()
    module.weights = [weight.value for weight in network.weights]
    tf.saved_model.save(module, folder, signatures)


def check_export(
    network: keras.Model, batch_size: int, *callers: Callable[[Any], Mapping[str, Any]]
) -> None:
    inputs = made_up_inputs(network, batch_size)
    with tf.device("CPU:0"):  # A GPU may round float32 to fewer bits.
        expected, *served = network(inputs, training=False), *(call(inputs) for call in callers)
    for answers in served:
        for name in expected:
            if name.endswith(("gaze", "sight", "head")):
                gap = angle_between_deg(answers[name], expected[name]).max()
            else:
                gap = np.abs(np.asarray(answers[name]) - expected[name]).max()
            if not gap <= _TOLERANCE:
                raise GazeError(f"The export's {name} is {gap:.3f} off the model's. None was kept.")
