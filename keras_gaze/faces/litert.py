"""A LiteRT model, which any thread may call."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_gaze.errors import GazeError


class LiteModel:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        self._per_thread = threading.local()

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        """For a model of one input and no signature."""
        return list(self.run({"0": batch}).values())

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if not hasattr(self._per_thread, "session"):
            self._per_thread.session = self._start()
        interpreter, input_indices, output_indices = self._per_thread.session
        for name, index in input_indices.items():
            interpreter.set_tensor(index, inputs[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in output_indices.items()}

    def _start(self) -> tuple[Any, ...]:
        try:
            interpreter = Interpreter(model_content=self._content, num_threads=1)
        except ValueError:
            raise GazeError(f"{self._name} is cut short or damaged. Delete it.") from None
        interpreter.allocate_tensors()
        ends = (
            interpreter.get_signature_runner() if interpreter.get_signature_list() else interpreter
        )
        named = (
            each.items() if isinstance(each, dict) else enumerate(each)
            for each in (ends.get_input_details(), ends.get_output_details())
        )
        return interpreter, *({str(key): end["index"] for key, end in each} for each in named)
