"""Reads ICT-FaceKit's FaceXModel (MIT, USC Institute for Creative Technologies)."""

import hashlib
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import platformdirs

from keras_gaze.errors import GazeError
from keras_gaze.files import staged

NEUTRAL = "generic_neutral_mesh"
IDENTITIES = [f"identity{index:03d}" for index in range(100)]
_PAIRED = (
    "eyeBlink eyeWide eyeSquint eyeLookUp eyeLookDown eyeLookIn eyeLookOut browDown browInnerUp "
    "browOuterUp cheekSquint mouthSmile mouthFrown"
)
EXPRESSIONS = [f"{name}_{side}" for name in _PAIRED.split() for side in "LR"]
EXPRESSIONS += ["jawOpen", "mouthPucker"]
_MM_PER_UNIT = 10


def read_facekit(source: Path) -> dict[str, np.ndarray]:
    """Each shape's vertices by name, and `quads`. Parsing takes a while, so it is cached."""
    status = source.stat()
    identity = f"{source.resolve()} {status.st_size} {status.st_mtime_ns} {EXPRESSIONS}"
    name = hashlib.sha256(identity.encode()).hexdigest()[:16]
    cache = platformdirs.user_cache_path("keras-gaze") / f"facekit-{name}.npz"
    if not cache.exists():
        shapes = _parse(source)
        with staged(cache) as draft:
            np.savez(draft, allow_pickle=False, **shapes)
    return dict(np.load(cache))


def _parse(source: Path) -> dict[str, np.ndarray]:
    wanted = {NEUTRAL, *IDENTITIES, *EXPRESSIONS}
    shapes = {}
    for path, content in _obj_files(source):
        if path.stem in wanted:
            vertices = b" ".join(re.findall(rb"\nv (.*)", content)).split()
            shapes[path.stem] = np.array(vertices, np.float32).reshape(-1, 3) * _MM_PER_UNIT
        if path.stem == NEUTRAL:
            faces = [
                re.findall(rb"(?:^| )(\d+)", line) for line in re.findall(rb"\nf (.*)", content)
            ]
            shapes["quads"] = np.array([(face + face[-1:])[:4] for face in faces], int) - 1
    if missing := sorted(wanted - set(shapes)):
        raise GazeError(f"{source} has no {missing[0]}.obj. Name ICT-FaceKit's FaceXModel.")
    return shapes


def _obj_files(source: Path) -> Iterator[tuple[Path, bytes]]:
    if source.is_dir():
        yield from ((path, path.read_bytes()) for path in source.rglob("*.obj"))
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            names = (name for name in archive.namelist() if name.endswith(".obj"))
            yield from ((Path(name), archive.read(name)) for name in names)
    else:
        try:
            with tarfile.open(source) as tar:
                for member in tar:
                    if member.name.endswith(".obj") and (file := tar.extractfile(member)):
                        yield Path(member.name), file.read()
        except (tarfile.TarError, EOFError):
            raise GazeError(f"{source} is not a folder or a whole zip or tar archive.") from None
