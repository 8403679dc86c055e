// Extra: the angle around the head, from the front.
uniform vec3 hair_rgb;
uniform float fringe_mm, fringe_slope, hair_end_mm;

void main() {
    float around_mm = 90.0 * first.x + fringe_slope * point_mm.y;
    vec4 strands = noise(vec2(2.0 * around_mm, 0.1 * point_mm.y), grain_offset);
    vec4 locks = noise(vec2(0.4 * around_mm, 0.04 * point_mm.y), grain_offset + 0.5);
    float beside_face = smoothstep(0.55, 1.2, abs(first.x) + 0.08 * locks.y);
    float end_mm =
        mix(fringe_mm + fringe_slope * point_mm.x, hair_end_mm, beside_face * beside_face);
    if (point_mm.y < end_mm + 12.0 * (strands.x + locks.x)) discard;
    vec3 normal = normalize(surface_normal + 0.3 * locks.xzw) * (gl_FrontFacing ? 1.0 : -1.0);
    vec3 albedo = hair_rgb * (1.0 + 0.7 * strands.y + 0.5 * locks.z);
    colour = vec4(
        shade(max(albedo, 0.0), normal, gl_FrontFacing ? 1.0 : 0.4, 0.03 * (1.0 + strands.z), 14.0),
        0);
}
