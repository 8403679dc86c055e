"""A LiteRT model of one input, which any thread may call."""

import threading

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_gaze.errors import GazeError


class LiteModel:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        self._per_thread = threading.local()

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        if not hasattr(self._per_thread, "session"):
            self._per_thread.session = self._start()
        interpreter, input_index, output_indices = self._per_thread.session
        interpreter.set_tensor(input_index, batch)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in output_indices]

    def _start(self) -> tuple[Interpreter, int, list[int]]:
        try:
            interpreter = Interpreter(model_content=self._content, num_threads=1)
        except ValueError:
            raise GazeError(f"{self._name} is damaged. Delete it, and fetch it again.") from None
        interpreter.allocate_tensors()
        outputs = [output["index"] for output in interpreter.get_output_details()]
        return interpreter, interpreter.get_input_details()[0]["index"], outputs
