uniform mat4 head_to_clip;
in vec3 in_point, in_normal;
in vec4 in_first, in_second;
out vec3 point_mm, surface_normal;
out vec4 first, second;  // The mesh's extras.

void main() {
    point_mm = in_point;
    surface_normal = in_normal;
    first = in_first;
    second = in_second;
    gl_Position = head_to_clip * vec4(in_point, 1);
}
