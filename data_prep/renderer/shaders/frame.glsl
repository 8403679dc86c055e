uniform vec3 frame_rgb;
uniform float frame_gloss;

void main() {
    vec3 normal = faceforward(normalize(surface_normal), view_ray(), surface_normal);
    vec3 mirrored = 0.2 * frame_gloss * room(reflect(view_ray(), normal));
    colour = vec4(shade(frame_rgb, normal, 1.0, frame_gloss, 40.0) + mirrored, 0);
}
