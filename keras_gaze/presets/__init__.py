"""Trained weights that come with the package. Each folder also has its LiteRT file and record."""

from pathlib import Path

DEFAULT_PRESET = "rendered-eyes"
PRESETS = {DEFAULT_PRESET: "eye-pair-net, trained only on our renders; free for commercial use"}
LITERT_FILE, RECORD_FILE = "model.tflite", "preset.json"


def preset_folder(name: str) -> Path:
    return Path(__file__).with_name(name)
