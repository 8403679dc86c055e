"""Gaze360: head crops from a panorama, with gaze in any direction, and one metadata file."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from keras_gaze.datasets.layouts.layout import Layout, Recording, source_of
from keras_gaze.datasets.layouts.parsing import naming_damage, read_mat
from keras_gaze.datasets.layouts.precut import OWN_EYE_CROPS, View
from keras_gaze.datasets.source import Entry, Frame, Patch, Source
from keras_gaze.faces import FaceFinder
from keras_gaze.pictures import read_picture

DISTANCE_MM = 2200.0
TO_OUR_AXES = np.array([-1, -1, 1])
_HEAD_WIDTH_MM, _EYE_WINDOW_MM = 260.0, np.array([60, 40])
_NO_EYES = "no eye is to be seen, so the eye crops are black"
_BOXES = ("head", "face", "eye_left", "eye_right")


def subject_name(split: str, image: str) -> str:
    """Identities are tracks, and only the makers' split keeps people apart."""
    recording, _, identity, _ = image.split("/")[-4:]
    return f"{split}/{recording}/{identity}"


def _load(path: Path, gaze: np.ndarray, boxes: np.ndarray, finder: FaceFinder) -> Frame:
    picture = read_picture(path)
    size_px, head_box = np.array(picture.shape[1::-1]), boxes[0]
    face_px, *eyes_px = (
        None
        if box[0] < 0
        else (box[:2] + box[2:] / 2 - head_box[:2]) / head_box[2:] * size_px - 0.5
        for box in boxes[1:]
    )
    view = View(Patch(picture, _HEAD_WIDTH_MM), gaze * TO_OUR_AXES, distance_mm=DISTANCE_MM)
    if face_px is not None and (frame := view.as_found(finder, face_px)):
        return frame
    # A head that is turned away still has a gaze, and counts in the published figures.
    patches = {"face": view.patch}
    window_px = np.ceil(_EYE_WINDOW_MM * size_px[0] / _HEAD_WIDTH_MM).astype(int).tolist()
    for name, centre_px in zip(("left_eye", "right_eye"), eyes_px, strict=True):
        if centre_px is not None:
            eye = cv2.getRectSubPix(picture, window_px, centre_px.tolist())
            patches[name] = Patch(eye, _EYE_WINDOW_MM[0])
    return view.as_patches(patches, OWN_EYE_CROPS if len(patches) > 1 else _NO_EYES)


def _read(folder: Path, subset: str | None) -> Source:
    path, finder = folder / "metadata.mat", FaceFinder()
    names = read_mat(path, "recordings", "splits")
    indices = read_mat(path, "recording", "split", "person_identity", "frame")
    gazes, *boxes = read_mat(path, "gaze_dir", *(f"person_{name}_bbox" for name in _BOXES))
    tracks = defaultdict(list)
    with naming_damage(path):
        recordings, splits = ([cell.item() for cell in cells.ravel()] for cells in names)
        all_boxes = np.stack(boxes, axis=1).astype(float)
        rows = np.column_stack([column.ravel() for column in indices]).astype(int)
        for row, (recording, split, identity, frame) in enumerate(rows.tolist()):
            if splits[split] != "unused" and (subset != "front" or gazes[row, 2] < 0):
                image = f"imgs/{recordings[recording]}/head/{identity:06d}/{frame:06d}.jpg"
                tracks[subject_name(splits[split], image)].append((row, image))

    def entries(subject: str) -> Iterator[Entry]:
        for row, image in tracks[subject]:
            load = partial(_load, folder / image, gazes[row], all_boxes[row], finder)
            yield Entry(subject, image, row, load)

    people = [Recording(subject, partial(entries, subject)) for subject in sorted(tracks)]
    return source_of(folder, "gaze360", people, subset=subset or "all", protocol="gaze360")


LAYOUT = Layout(("metadata.mat",), _read, ("all", "front"))
