"""Write tiny copies of the public datasets' folders, from rendered people.

Nothing here uses keras_gaze's geometry or readers, so the tests can hold those against this.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import h5py
import numpy as np
import pandas as pd
import scipy.io

from sketch_faces import rotation

SAMPLE = Path(__file__).parents[1] / "keras_gaze/sample"
FACE_CENTRE_MM = np.array([0, 22.865, 0])


@dataclass(frozen=True)
class Shot:
    """A BGR picture with a green spot below the person's left eye. Angles are (pitch, yaw)."""

    bgr: np.ndarray
    gaze_deg: np.ndarray
    head_deg: np.ndarray
    corners_px: np.ndarray
    focal_px: float

    @property
    def gaze(self):
        return rotation(*self.gaze_deg) @ (0, 0, -1)

    @property
    def eyes_px(self):
        """The person's right eye, then their left."""
        return self.corners_px.reshape(2, 2, 2).mean(axis=1)

    @property
    def head(self):
        x, y = self.eyes_px[1] - self.eyes_px[0]
        return rotation(*self.head_deg, np.degrees(np.arctan2(y, x)))

    @property
    def px_per_mm(self):
        return (self.eyes_px[1, 0] - self.eyes_px[0, 0]) / 66.41 / self.head[0, 0]

    @property
    def matrix(self):
        x, y = (np.array(self.bgr.shape[1::-1]) - 1) / 2
        return np.array([[self.focal_px, 0, x], [0, self.focal_px, y], [0, 0, 1]])

    @property
    def between_eyes_mm(self):
        ray = np.linalg.solve(self.matrix, [*self.eyes_px.mean(axis=0), 1])
        return ray * self.focal_px / self.px_per_mm

    @property
    def target_mm(self):
        return self.between_eyes_mm + 500 * self.gaze

    def crop(self, centre_px, width_mm, size_px):
        zoom = size_px[0] / width_mm / self.px_per_mm
        shift_px = (np.array(size_px) - 1) / 2 - zoom * centre_px
        return cv2.warpAffine(self.bgr, np.column_stack([zoom * np.eye(2), shift_px]), size_px)

    def face(self, size_px=224, width_mm=140):
        centre_px = self.eyes_px.mean(axis=0) + FACE_CENTRE_MM[:2] * self.px_per_mm
        return self.crop(centre_px, width_mm, (size_px, size_px))

    def eye(self, side, width_mm):
        return self.crop(self.eyes_px[int(side == "left")], width_mm, (60, 36))


def _shots():
    rows = pd.read_csv(SAMPLE / "labels.csv")
    level = (rows.left_outer_y - rows.right_outer_y).abs() < 7
    rows = rows[level & (rows.glasses == 0) & (rows.filter(like="head_").abs().max(axis=1) < 20)]
    for pitch_deg, yaw_deg in ((0, 22), (0, -22), (22, 0), (-22, 0)):
        misses_deg = np.hypot(rows.gaze_pitch_deg - pitch_deg, rows.gaze_yaw_deg - yaw_deg)
        row = rows.loc[misses_deg.idxmin()]
        gaze_deg, head_deg, corners_px = (
            row.filter(regex=name).to_numpy(float) for name in ("^gaze", "^head", "_[xy]$")
        )
        bgr = cv2.imread(str(SAMPLE / row.image))
        shot = Shot(bgr, gaze_deg, head_deg, corners_px.reshape(4, 2), row.focal_px)
        spot_px = np.rint(shot.eyes_px[1] + (0, 9 * shot.px_per_mm)).astype(int)
        cv2.circle(bgr, spot_px.tolist(), round(2.5 * shot.px_per_mm), (40, 255, 40), -1)
        yield shot


# They look to the picture's left, to its right, up and down.
SHOTS = list(_shots())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        cv2.imwrite(str(path), content, [cv2.IMWRITE_JPEG_QUALITY, 98] * (path.suffix == ".jpg"))
    elif isinstance(content, dict):
        scipy.io.savemat(path, content)
    else:
        with path.open("a") as file:
            file.write(content + "\n")


def text(*values, separator=" "):
    return separator.join(f"{value:.6f}" for value in np.hstack([np.ravel(v) for v in values]))


def commas(*values):
    return text(*values, separator=",")


def rodrigues(matrix):
    return cv2.Rodrigues(matrix)[0].ravel()


def grey(bgr):
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)


def _mpii_person(person, shot):
    write(
        person / "Calibration/Camera.mat", {"cameraMatrix": shot.matrix, "distCoeffs": np.zeros(5)}
    )
    write(person / "day01/0001.jpg", shot.bgr)
    return rodrigues(shot.head), shot.between_eyes_mm


def mpiigaze(folder, shots=SHOTS):
    for number, shot in enumerate(shots):
        person = folder / f"Data/Original/p{number:02d}"
        pose = _mpii_person(person, shot)
        eyes_mm = shot.between_eyes_mm + np.outer([-33.2, 33.2], shot.head[:, 0])
        write(person / "day01/annotation.txt", text(np.ones(26), shot.target_mm, *pose, eyes_mm))
        write(
            folder / f"Evaluation Subset/sample list for eye image/{person.name}.txt",
            "day01/0001.jpg right",
        )


def mpiigaze_normalised(folder):
    for number, shot in enumerate(SHOTS):
        sides = {
            side: {
                "image": grey(shot.eye(side, 37.5))[None],
                "gaze": shot.gaze[None],
                "pose": rodrigues(rotation(*shot.head_deg))[None],
            }
            for side in ("left", "right")
        }
        names = np.array([["0001.jpg"]], object)
        write(
            folder / f"Data/Normalized/p{number:02d}/day01.mat", {"data": sides, "filenames": names}
        )


def mpiifacegaze(folder, shots=SHOTS):
    for number, shot in enumerate(shots):
        person = folder / f"p{number:02d}"
        pose, centre_mm = (
            _mpii_person(person, shot),
            shot.between_eyes_mm + shot.head @ FACE_CENTRE_MM,
        )
        values = text(np.ones(14), *pose, centre_mm, shot.target_mm)
        write(person / f"{person.name}.txt", f"day01/0001.jpg {values} left")


def mpiifacegaze_448(folder):
    folder.mkdir()
    with h5py.File(folder / "p00.mat", "w", userblock_size=512) as file:
        file["Data/data"] = np.array([s.face(448).transpose(2, 0, 1) for s in SHOTS], np.float32)
        file["Data/label"] = [np.radians([*s.gaze_deg, *s.head_deg, *[0] * 12]) for s in SHOTS]


def eyediap(folder, recording="{}_A_CS_M", states=("OK",), shots=SHOTS):
    """Each state is 15 frames, of which the first shows the person and the rest are black."""
    to_world, camera_m = rotation(0, 20) @ np.diag([1, -1, -1]), np.array([0.1, 0, 1])
    for number, shot in enumerate(shots, 1):
        name = recording.format(number)
        data = folder / "Data" / name
        calibration = ["[resolution]", "640;480", "[intrinsics]", *shot.matrix, "[R]", *to_world]
        for line in [*calibration, "[T]", *camera_m]:
            line = line if isinstance(line, str) else text(line, separator=";")
            write(data / "rgb_vga_calibration.txt", line)
        head = to_world @ shot.head @ np.diag([1, -1, -1])
        middle_m = to_world @ shot.between_eyes_mm / 1000 + camera_m
        tracks = {
            "head_pose.txt": (head, middle_m - 0.1 * head[:, 2]),
            "eye_tracking.txt": (np.ones(12), middle_m + np.outer([0.033, -0.033], head[:, 0])),
            "screen_coordinates.txt": (np.ones(2), shot.target_mm / 1000),
        }
        codec = cv2.VideoWriter.fourcc(*"png ")
        video = cv2.VideoWriter(str(data / "rgb_vga.mov"), codec, 30, shot.bgr.shape[1::-1])
        for file in tracks:
            write(data / file, "Frame;values")
        for index in range(15 * len(states)):
            video.write(shot.bgr * (index % 15 == 0))
            for file, values in tracks.items():
                write(data / file, f"{index};{text(*values, separator=';')}")
            marks = folder / f"Annotations/GazeState/GazeStateExport/Data/{name}/gaze_state.txt"
            write(marks, f"{index}\t{states[index // 15]}")
        video.release()


def _rt_gene_crops(folder, index, shot):
    images = {"face": shot.face(), "left": shot.eye("left", 56), "right": shot.eye("right", 56)}
    for kind, image in images.items():
        write(folder / f"{kind}/{kind}_{index:06d}_rgb.png", image)


def relative_to_head_deg(shot):
    x, y, z = shot.gaze @ rotation(*shot.head_deg)
    return np.degrees([np.arcsin(-y), np.arctan2(-x, -z)])


def rt_gene(folder, people=(1,), kinds=("original", "inpainted")):
    for number in people:
        person = folder / f"s{number:03d}_glasses"
        for index, shot in enumerate(SHOTS, 41):
            for kind in kinds:
                _rt_gene_crops(person / kind, index, shot)
                # No two people may share a picture.
                write(person / f"{kind}/face/face_{index:06d}_rgb.png", shot.face() ^ number)
            _rt_gene_crops(folder / f"s{number:03d}_noglasses/natural", index, shot)
            head, gaze = (
                np.radians(a[::-1]).tolist() for a in (shot.head_deg, relative_to_head_deg(shot))
            )
            write(person / "label_combined.txt", f"{index}, {head}, {gaze}, 1504190000.25")


def gaze360(folder, splits=(0, 0, 1, 2), backward=False):
    """The faces that look `backward` have no boxes."""
    boxes = {name: [] for name in ("head", "face", "eye_left", "eye_right")}
    for index, shot in enumerate(SHOTS):
        write(folder / f"imgs/rec_001/head/{index:06d}/000120.jpg", shot.face(260, 260))
        eyes_px = (shot.eyes_px - shot.eyes_px.mean(axis=0)) / shot.px_per_mm - FACE_CENTRE_MM[:2]
        boxes["head"].append((0.5, 0.25, 0.13, 0.26))
        for name, (x, y) in {
            "face": (0, 0),
            "eye_right": eyes_px[0],
            "eye_left": eyes_px[1],
        }.items():
            box = (0.5 + (x + 120) / 2000, 0.25 + (y + 120) / 1000, 0.01, 0.02)
            boxes[name].append([-1] * 4 if backward else box)
    metadata = {f"person_{name}_bbox": np.array(values) for name, values in boxes.items()} | {
        "recordings": np.array(["rec_000", "rec_001"], object),
        "splits": np.array(["train", "val", "test", "unused"], object),
        "recording": [1] * 4,
        "person_identity": range(4),
        "frame": [120] * 4,
        "split": splits,
        "gaze_dir": [shot.gaze * (-1, -1, -1 if backward else 1) for shot in SHOTS],
    }
    write(folder / "metadata.mat", metadata)


def xgaze(folder):
    names = {"train": "subject0000.h5", "test": "subject0001.h5"}
    write(folder / "train_test_split.json", json.dumps({k: [v] for k, v in names.items()}))
    for split, name in names.items():
        (folder / split).mkdir()
        with h5py.File(folder / split / name, "w") as file:
            file["face_patch"] = [shot.face() for shot in SHOTS]
            file["face_head_pose"] = np.radians([shot.head_deg for shot in SHOTS])
            if split == "train":
                file["face_gaze"] = np.radians([shot.gaze_deg for shot in SHOTS])


def columbia(folder):
    for number, shot in enumerate(SHOTS, 1):
        (pitch, yaw), (_, head_yaw) = np.rint([shot.gaze_deg, shot.head_deg]).astype(int)
        person = folder / f"Columbia Gaze Data Set/{number:04d}"
        write(person / f"{number:04d}_2m_{-head_yaw}P_{pitch}V_{-yaw}H.jpg", shot.bgr)
        write(person / "Thumbs.db", "")


def _gazehub_crops(folder, person, index, images):
    paths = [f"{person}/{kind}/{index}.jpg" for kind in ("face", "left", "right")]
    for path, image in zip(paths, images, strict=True):
        write(folder / "Image" / path, image)
    return " ".join(paths)


def _gazehub_tail(shot, gaze, depth_scale):
    """From 3DGaze on. The 2D columns are not needed, and some copies have them swapped."""
    columns = [gaze, rodrigues(rotation(*shot.head_deg)), (0, 0), (0, 0), (0, 0, 0)]
    return " ".join(map(commas, [*columns, (1, 1, depth_scale), (0, 0, 600)]))


def _by_2014_rule(shot, mirrored):
    scaled = shot.gaze * (-1 if mirrored else 1, 1, 1.5)
    return _gazehub_tail(shot, scaled / np.linalg.norm(scaled), 1.5)


def gazehub_mpiigaze(folder):
    label = folder / "Label/p00.label"
    write(label, "Image Origin WhichEye 3DGaze 3DHead 2DGaze 2DHead Rmat Smat GazeOrigin")
    for index, shot in enumerate(SHOTS):
        write(folder / f"Image/p00/{index}.jpg", grey(shot.eye("left", 37.5)))
        write(label, f"p00/{index}.jpg day01/0001.jpg left {_by_2014_rule(shot, False)}")


def gazehub_mpiifacegaze(folder, faceless=False):
    label = folder / "Label/p00.label"
    write(label, "Face Left Right Origin WhichEye 3DGaze 3DHead 2DGaze 2DHead Rmat Smat GazeOrigin")
    for index, (shot, side) in enumerate(zip(SHOTS, ("right", "left") * 2, strict=True)):
        images = [shot.face() * (not faceless), shot.eye("right", 42), shot.eye("left", 42)]
        if side == "right":
            images = [images[which][:, ::-1] for which in (0, 2, 1)]
        paths = _gazehub_crops(folder, "p00", index, images)
        write(label, f"{paths} day01/0001.jpg {side} {_by_2014_rule(shot, side == 'right')}")


def gazehub_eyediap(folder, faceless=False):
    for label in (folder / "Label/p7.label", folder / "ClusterLabel/Cluster0.label"):
        write(label, "Face Left Right metapath 3DGaze 3DHead 2DGaze 2DHead Rvec Svec GazeOrigin")
        for index, shot in enumerate(SHOTS):
            images = [shot.face() * (not faceless), shot.eye("left", 45), shot.eye("right", 45)]
            paths = _gazehub_crops(folder, "p7", index, images)
            write(label, f"{paths} 7_A_CS_M_{index} {_gazehub_tail(shot, shot.gaze, 0.7)}")


def gazehub_gaze360(folder):
    for split in ("test", "unused"):
        write(folder / f"Label/{split}.label", "Face Left Right Origin 3DGaze 2DGaze")
        for index, shot in enumerate(SHOTS):
            images = [shot.face(width_mm=155), shot.eye("left", 42), shot.eye("right", 42)]
            paths, gaze = _gazehub_crops(folder, split, index, images), shot.gaze * (-1, -1, 1)
            origin = f"rec_001/head/000003/{index:06d}.jpg"
            write(folder / f"Label/{split}.label", f"{paths} {origin} {commas(gaze)} 0,0")


def gazehub_rt_gene(folder):
    label = folder / "Label/test/train1.label"
    write(label, "Face Left Right Origin 3DGaze 3DHead 2DGaze 2DHead")
    for index, shot in enumerate(SHOTS):
        _rt_gene_crops(folder / "Image/s001_glasses/original", index, shot)
        kinds = ("face", "left", "right")
        paths = " ".join(f"s001_glasses/original/{k}/{k}_{index:06d}_rgb.png" for k in kinds)
        gaze, head = (
            rotation(*a) @ (0, 0, -1) for a in (relative_to_head_deg(shot), shot.head_deg)
        )
        write(label, f"{paths} s001 {commas(gaze)} {commas(head)} 0,0 0,0")


def gazehub_xgaze(folder):
    write(folder / "Label/train.label", "face gaze head origin cam_index frame_index normmat")
    write(folder / "Label/test.label", "face head origin cam_index frame_index normmat")
    for index, shot in enumerate(SHOTS):
        path = f"subject0000/{index}.jpg"
        write(folder / "Image/train" / path, shot.face())
        angles = " ".join(commas(np.radians(a)) for a in (shot.gaze_deg, shot.head_deg))
        write(folder / "Label/train.label", f"{path} {angles} {path} 1 1 {commas(np.eye(3))}")
