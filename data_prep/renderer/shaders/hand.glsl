uniform vec3 skin_rgb;

void main() {
    vec3 normal = faceforward(normalize(surface_normal), view_ray(), surface_normal);
    vec3 albedo = skin_rgb * (1.0 + 0.2 * noise(0.5 * point_mm.xy, grain_offset).x);
    colour = vec4(shade(albedo, normal, 0.6 + 0.4 * abs(normal.z), 0.04, 15.0), 0);
}
