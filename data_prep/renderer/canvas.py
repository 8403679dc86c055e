"""OpenGL without a screen: programs, buffers and the shadow map."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import moderngl
import numpy as np

from keras_gaze.errors import GazeError
from renderer.chance import Uniforms
from renderer.meshes import Mesh

_SHADERS = Path(__file__).with_name("shaders")
_PROGRAMS = ("depth", "background", "surface", "eye", "hair", "hand", "frame", "lash", "lens")
_SHADOW_PX = 256
_SURFACE_MAPS = ("point_map", "normal_map", "first_map", "second_map")
# One triangle that covers the picture.
_WHOLE_PICTURE = "void main() { gl_Position = vec4(4 * (gl_VertexID & ivec2(1, 2)) - 1, 0, 1); }"
_EXTRAS = 8


def _noise() -> np.ndarray:
    """Four channels of smooth noise that tiles."""
    white = np.tile(np.random.default_rng(0).normal(size=(256, 256, 4)), (3, 3, 1))
    smooth = cv2.GaussianBlur(white, (0, 0), 1.2) + 2.2 * cv2.GaussianBlur(white, (0, 0), 3)
    return np.clip(128 + 45 * smooth[256:512, 256:512] / smooth.std(), 0, 255).astype(np.uint8)


def _source(*names: str, preamble: str = "") -> str:
    parts = ((_SHADERS / f"{name}.glsl").read_text() for name in names)
    return "\n".join(["#version 330", preamble, *parts])


class Canvas:
    def __init__(self, size_px: tuple[int, int]) -> None:
        try:
            self._gl = gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # moderngl raises nothing narrower.
            raise GazeError(
                f"OpenGL cannot start ({error}). On Debian or Ubuntu, install libegl1, libgl1 and "
                "libgl1-mesa-dri."
            ) from None
        self.size_px = size_px
        # Lashes darken what is behind them, but do not count as hiding it.
        gl.blend_func = gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ZERO, gl.ONE  # type: ignore[assignment]
        self._programs = {
            name: gl.program(_source("vertex"), _source("common", name)) for name in _PROGRAMS
        }
        self._programs["skin"] = gl.program(
            _source(preamble=_WHOLE_PICTURE),
            _source("common", "skin", preamble="#define STORED_SURFACE"),
        )
        self._skin = gl.vertex_array(self._programs["skin"], [])
        self._shadow = gl.depth_texture((_SHADOW_PX, _SHADOW_PX))
        self._shadow.repeat_x = self._shadow.repeat_y = False
        self._behind = gl.texture(size_px, 4, dtype="f4")
        surface = {name: gl.texture(size_px, 4, dtype="f4") for name in _SURFACE_MAPS}
        self._maps = surface | {
            "noise_map": gl.texture((256, 256), 4, _noise().tobytes()),
            "shadow_map": self._shadow,
            "behind_map": self._behind,
        }
        self._uniforms: dict[str, list[Any]] = defaultdict(list)
        for program in self._programs.values():
            for name in program:
                self._uniforms[name].append(program[name])
        for unit, (name, texture) in enumerate(self._maps.items()):
            texture.use(unit)
            self.set({name: unit})
        self._shadow_target = gl.framebuffer(depth_attachment=self._shadow)
        depth = gl.depth_renderbuffer(size_px)
        self._surface_target = gl.framebuffer(list(surface.values()), depth)
        self._target = gl.framebuffer(gl.renderbuffer(size_px, 4, dtype="f4"), depth)

    def set(self, uniforms: Uniforms) -> None:
        for name, value in uniforms.items():
            # OpenGL reads a matrix by columns.
            rows = np.transpose(value) if "_to_" in name else value
            content = np.asarray(rows, "i4" if name.endswith("_map") else "f4").tobytes()
            for uniform in self._uniforms[name]:
                uniform.write(content)

    def begin_shadows(self) -> None:
        self._shadow_target.use()
        self._shadow_target.clear()

    def begin_picture(self, skin: Mesh) -> None:
        self._surface_target.use()
        self._surface_target.clear()
        self.draw("surface", skin)
        self._target.use()
        self._gl.enable_only(moderngl.NOTHING)
        self._skin.render(vertices=3)

    def draw(self, program: str, mesh: Mesh, cull: bool = False, blend: bool = False) -> None:
        self._gl.enable_only(
            moderngl.DEPTH_TEST | moderngl.CULL_FACE * cull | moderngl.BLEND * blend
        )
        self._gl.front_face = "cw"  # The picture's y runs down.
        is_lines = mesh.triangles.shape[1] == 2
        vertices = np.zeros((len(mesh.points_mm), 6 + _EXTRAS), "f4")
        vertices[:, :3], vertices[:, 6 : 6 + mesh.extras.shape[1]] = mesh.points_mm, mesh.extras
        if program != "depth" and not is_lines:
            vertices[:, 3:6] = mesh.normals()
        buffers = [
            self._gl.buffer(data) for data in (vertices, mesh.triangles.astype("i4", order="C"))
        ]
        layout = (buffers[0], "3f 3f 4f 4f", "in_point", "in_normal", "in_first", "in_second")
        array = self._gl.vertex_array(
            self._programs[program], [layout], buffers[1], skip_errors=True
        )
        array.render(moderngl.LINES if is_lines else moderngl.TRIANGLES)
        array.release()
        for buffer in buffers:
            buffer.release()

    def keep_as_behind(self) -> None:
        """Lenses look up what has been drawn so far."""
        self._behind.write(self._target.read(components=4, dtype="f4"))

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The light, and how many pixels plainly show the right eye and the left."""
        pixels = np.frombuffer(self._target.read(components=4, dtype="f4"), "f4")
        pixels = pixels.reshape(*self.size_px[::-1], 4)
        sides = np.nan_to_num(pixels[..., 3])
        eye_areas_px = np.array([-np.minimum(sides, 0).sum(), np.maximum(sides, 0).sum()])
        return np.fmax(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), 0), eye_areas_px
