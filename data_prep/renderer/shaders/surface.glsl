// Stores the skin's surface for skin.glsl. Most of the head's triangles are smaller than a pixel,
// and shading each as it is drawn would take three times as long.
layout(location = 1) out vec4 stored_normal;
layout(location = 2) out vec4 stored_first;
layout(location = 3) out vec4 stored_second;

void main() {
    colour = vec4(point_mm, gl_FrontFacing ? 1 : -1);
    stored_normal = vec4(surface_normal, 0);
    stored_first = first;
    stored_second = second;
}
