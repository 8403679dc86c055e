// Precedes every fragment shader: noise and light.
// A colour's alpha says how plainly the pixel shows an eye: up to 1 the left, down to -1 the right.
uniform sampler2D noise_map;
uniform sampler2DShadow shadow_map;
uniform mat4 head_to_light;
uniform vec3 camera_mm, light_directions[3], light_rgb[3], ambient_rgb, sky_direction;
uniform mat3 head_to_camera;
uniform vec4 screen_box;
uniform vec3 screen_rgb;
uniform vec2 grain_offset, room_offset;
uniform float shadow_softness_mm, sky_bias, light_size, glint, room_detail;
#ifdef STORED_SURFACE
vec3 point_mm, surface_normal;
vec4 first, second;
#else
in vec3 point_mm, surface_normal;
in vec4 first, second;
#endif
layout(location = 0) out vec4 colour;

float bell(float x) { return exp(-x * x); }

// Four channels around 0, with features about five units across.
vec4 noise(vec2 place, vec2 offset) {
    return 2.0 * textureLod(noise_map, place / 256.0 + offset, 0.0) - 1.0;
}

vec3 view_ray() { return normalize(point_mm - camera_mm); }

// How much of the first light reaches this point.
float lit(vec3 normal) {
    vec3 place = (head_to_light * vec4(point_mm + 1.5 * normal, 1)).xyz * 0.5 + 0.5;
    place.z -= 0.002 + 0.0018 * shadow_softness_mm;
    vec2 reach = vec2(0.9, 0.4) * shadow_softness_mm / 260.0;
    vec2 across = 0.6 * vec2(-reach.y, reach.x);
    return 0.25 * (texture(shadow_map, place + vec3(reach, 0)) +
                   texture(shadow_map, place - vec3(reach, 0)) +
                   texture(shadow_map, place + vec3(across, 0)) +
                   texture(shadow_map, place - vec3(across, 0)));
}

vec3 shade(vec3 albedo, vec3 normal, float openness, float gloss, float shininess) {
    vec3 view = view_ray(), highlights = vec3(0);
    vec3 light = ambient_rgb * openness * openness * (1.0 + sky_bias * dot(normal, sky_direction));
    float sunlit = lit(normal);
    // Red scatters furthest under skin, so it wraps further into the shade.
    vec3 wrap = vec3(0.35, 0.22, 0.18);
    for (int i = 0; i < 3; i++) {
        vec3 arriving = light_rgb[i] * (i == 0 ? sunlit : openness);
        light += arriving * max(dot(normal, light_directions[i]) + wrap, 0.0) / (1.0 + wrap);
        float alignment = max(dot(normal, normalize(light_directions[i] - view)), 0.001);
        highlights += arriving * pow(alignment, shininess);
    }
    return albedo * light + gloss * highlights;
}

// The screen along this ray: a sharp rectangle, with panes of other brightness in it.
vec3 screen(vec3 ray) {
    vec3 seen = head_to_camera * ray;
    vec2 place = (seen.xy / max(-seen.z, 0.01) - screen_box.xy) / screen_box.zw;
    vec2 inside = 1.0 - smoothstep(0.93, 1.03, abs(place));
    float pane = noise(7.0 * floor(place * vec2(1.6, 2.2) + 3.0 * room_offset), room_offset).x;
    return screen_rgb * inside.x * inside.y * clamp(0.8 + 1.2 * pane, 0.1, 1.3);
}

// What a mirror would show along this ray: the lights, the screen and shapes such as windows.
vec3 room(vec3 ray) {
    vec4 shapes = noise(ray.xy * room_detail, room_offset);
    vec3 seen =
        (ambient_rgb + 0.2) * (0.3 + 1.6 * smoothstep(0.1, 0.25, shapes.x) * (1.0 + shapes.y));
    for (int i = 0; i < 3; i++) {
        float miss = 1.0 - dot(ray, light_directions[i]);
        seen += glint * light_rgb[i] * (1.0 - smoothstep(0.5 * light_size, 2.0 * light_size, miss));
    }
    return seen + screen(ray);
}
