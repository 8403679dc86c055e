// Extras: the lens's optical centre.
uniform sampler2D behind_map;
uniform mat4 head_to_clip;
uniform vec3 lens_reflection_rgb, skin_rgb;
uniform vec2 lens_slope, lens_radii_mm;
uniform float lens_reach, lens_transmission;

vec2 on_screen(vec3 place_mm) {
    vec4 clip = head_to_clip * vec4(place_mm, 1);
    return 0.5 + 0.5 * clip.xy / clip.w;
}

vec3 mirrored_by(float radius_mm) {
    vec2 slope = (point_mm - first.xyz).xy / radius_mm + lens_slope * vec2(sign(first.x), -1);
    return room(reflect(view_ray(), normalize(vec3(slope, 1))));
}

void main() {
    vec2 centre = on_screen(first.xyz);
    vec4 behind = textureLod(behind_map, centre + (on_screen(point_mm) - centre) * lens_reach, 0.0);
    vec3 passed = behind.rgb * lens_transmission;
    // The front and the back of the lens each mirror the room.
    vec3 glare = lens_reflection_rgb * (mirrored_by(lens_radii_mm.x) + 0.6 * mirrored_by(lens_radii_mm.y));
    vec3 skin = skin_rgb * (ambient_rgb + 0.5 * light_rgb[0]) * lens_transmission;
    vec3 contrast = skin / (skin + glare);
    float clarity = smoothstep(0.08, 0.3, max(contrast.r, contrast.g)) *
                    smoothstep(0.03, 0.12, lens_transmission);
    colour = vec4(passed + glare, behind.a * clarity);
}
