// Extras: the lens's optical centre.
uniform sampler2D behind_map;
uniform mat4 head_to_clip;
uniform vec3 lens_reflection_rgb;
uniform vec2 lens_slope;
uniform float lens_reach, lens_transmission;

const float CURVATURE_RADIUS_MM = 110.0;

vec2 on_screen(vec3 place_mm) {
    vec4 clip = head_to_clip * vec4(place_mm, 1);
    return 0.5 + 0.5 * clip.xy / clip.w;
}

void main() {
    vec2 centre = on_screen(first.xyz);
    vec3 behind =
        textureLod(behind_map, centre + (on_screen(point_mm) - centre) * lens_reach, 0.0).rgb;
    vec2 slope =
        (point_mm - first.xyz).xy / CURVATURE_RADIUS_MM + lens_slope * vec2(sign(first.x), -1);
    vec3 mirrored = room(reflect(view_ray(), normalize(vec3(slope, 1))));
    colour = vec4(behind * lens_transmission + lens_reflection_rgb * mirrored, 1);
}
