// Extras: the vertex on the neutral head; its distance from the lid margin; its height above the
// eye's corners; its share of the sky; and whether it is a tooth.
uniform sampler2D point_map, normal_map, first_map, second_map;
uniform vec3 skin_rgb, lip_rgb, hair_rgb, eye_shadow_rgb, mottling;
uniform vec2 under_eye_line, lash_line_darkness, brow_span_mm;
uniform float freckles, flush, wrinkles, skin_gloss, skin_shininess, socket_shade, beard;
uniform float crease_height_mm, crease_darkness, lash_line_mm, lash_shadow, hairline_mm;
uniform vec2 wing_centre_mm, wing_size_mm;
uniform float wing_slope, wing_darkness, crows_feet;
uniform vec2 lid_roll;
uniform float under_eye_shade, inner_darkness, matte_rim_mm;
uniform float waterline_level, waterline_mm, waterline_gloss;
uniform float brow_height_mm, brow_thickness_mm, brow_arch_mm, brow_slope_mm, brow_density;

vec3 around_eyes(vec2 place_mm, float lid_mm, float upper, vec4 coarse) {
    float over_eye = min(1.0, 1.4 * bell((place_mm.x - 32.0) / 17.0));
    float outward = smoothstep(19.0, 27.0, place_mm.x);
    vec3 tint = mix(vec3(1), eye_shadow_rgb, upper * bell(lid_mm / 7.0));
    float socket = 0.7 * bell(lid_mm / 9.0) + 0.6 * bell(length((place_mm - vec2(21, 42)) / 10.0));
    tint *= 1.0 - socket_shade * socket * vec3(0.9, 1.0, 0.95);

    float crease_mm = lid_mm - crease_height_mm * (0.6 + 0.4 * outward) - 0.4 * coarse.y;
    tint *= 1.0 - crease_darkness * upper * over_eye *
                      (bell(crease_mm / 0.6) + 0.3 * bell(crease_mm / 2.0));
    float bag_mm = lid_mm - under_eye_line.x - 0.12 * (place_mm.x - 32.0) - 0.6 * coarse.x;
    tint *= 1.0 - under_eye_line.y * (1.0 - upper) * over_eye * bell(bag_mm / 1.1);
    tint *= 1.0 - 0.5 * wrinkles * (1.0 - upper) * over_eye * bell((0.55 * bag_mm - 2.5) / 0.9);
    tint *= 1.0 - under_eye_shade * (1.0 - upper) * bell(lid_mm / (under_eye_line.x + 1.0));
    float lines = noise(vec2(0.35 * place_mm.x, 3.0 * lid_mm), grain_offset).x;
    tint *= 1.0 - wrinkles * bell(lid_mm / 14.0) * smoothstep(0.1, 0.7, lines);

    float lash_side = mix(inner_darkness, 1.0, smoothstep(20.0, 30.0, place_mm.x));
    float upper_line = 1.0 - smoothstep(0.6 * lash_line_mm, 1.4 * lash_line_mm, lid_mm);
    tint *= 1.0 - lash_line_darkness.x * upper * upper_line * lash_side;
    tint *= 1.0 - lash_line_darkness.y * (1.0 - upper) * outward *
                      bell((lid_mm - waterline_mm - 0.7) / 0.8);
    tint *= 1.0 - lash_shadow * upper * bell(lid_mm / 2.8) * lash_side;
    vec2 from_wing_mm = place_mm - wing_centre_mm;
    from_wing_mm.y -= wing_slope * from_wing_mm.x;
    tint *= 1.0 - wing_darkness * bell(length(from_wing_mm / wing_size_mm));
    float fan = noise(vec2(25.0 * atan(place_mm.y - 35.0, place_mm.x - 40.0), 0), grain_offset).z;
    tint *= 1.0 - crows_feet * bell((place_mm.x - 51.0) / 7.0) * smoothstep(0.0, 0.6, fan) *
                      bell((place_mm.y - 34.0) / 9.0);
    float wet = max((1.0 - upper) * bell(lid_mm / waterline_mm),
                    bell(length((place_mm - vec2(20.3, 33.2)) / 2.2)));
    return max(tint, 0.0) * mix(vec3(1), waterline_level * vec3(0.92, 0.76, 0.82), wet);
}

float brow(vec2 place_mm, float raggedness) {
    float along = (place_mm.x - brow_span_mm.x) / (brow_span_mm.y - brow_span_mm.x);
    float from_peak = 2.0 * (along - 0.55);
    float middle_mm = brow_height_mm + brow_arch_mm * (1.0 - from_peak * from_peak) +
                      brow_slope_mm * (along - 0.5);
    float half_mm = brow_thickness_mm * max(1.1 - 0.65 * along * max(along, 0.0), 0.1);
    float cover = 1.0 - smoothstep(0.45, 1.25, abs(place_mm.y - middle_mm + raggedness) / half_mm);
    cover *= smoothstep(-0.15, 0.15, along) * (1.0 - smoothstep(0.8, 1.1, along));
    float strands =
        noise(vec2(0.8 * place_mm.x, 4.0 * (place_mm.y - 0.3 * place_mm.x)), grain_offset).y;
    return clamp(cover * brow_density * (1.0 + 0.8 * strands), 0.0, 0.97);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 point_and_facing = texelFetch(point_map, pixel, 0);
    point_mm = point_and_facing.xyz;
    surface_normal = texelFetch(normal_map, pixel, 0).xyz;
    first = texelFetch(first_map, pixel, 0);
    second = texelFetch(second_map, pixel, 0);

    vec2 place_mm = vec2(abs(first.x), first.y);
    vec2 unrolled_mm = vec2(first.x + sign(first.x) * max(80.0 - first.z, 0.0), first.y);
    float lid_mm = first.w, upper = smoothstep(-0.8, 0.8, second.x), in_front = step(40.0, first.z);
    vec4 fine = noise(3.0 * unrolled_mm, grain_offset);
    vec4 medium = noise(0.8 * unrolled_mm, grain_offset + 0.3);
    vec4 coarse = noise(0.2 * unrolled_mm, grain_offset + 0.6);

    vec3 albedo = skin_rgb * (1.0 + dot(mottling, vec3(fine.x, medium.y, coarse.z)));
    albedo *= 1.0 - freckles * smoothstep(0.5, 0.8, medium.w) * vec3(0.8, 1.0, 1.1);
    float cheek = bell(length((place_mm - vec2(42, 5)) / 24.0)) + bell(length(place_mm / 14.0));
    albedo *= 1.0 - flush * (cheek + 0.5 * coarse.w) * vec3(0, 0.8, 0.7);
    albedo *= around_eyes(place_mm, lid_mm, upper, coarse);

    float lip_reach = length(vec2(place_mm.x / 25.5, (first.y + 34.3) / 9.8));
    float lips = in_front * (1.0 - smoothstep(0.85, 1.05, lip_reach));
    albedo = mix(albedo, lip_rgb * (1.0 + 0.15 * fine.y), lips);
    float jaw = smoothstep(0.0, 12.0, 0.35 * place_mm.x - 16.0 - first.y) *
                smoothstep(-110.0, -80.0, first.y);
    float whiskers =
        beard * jaw * (1.0 - lips) * smoothstep(15.0, 35.0, first.z) * (1.0 + 0.7 * fine.z);
    float hairline = hairline_mm - 75.0 * smoothstep(70.0, 35.0, first.z) -
                     70.0 * smoothstep(0.0, -30.0, first.z);
    float scalp = smoothstep(-3.0, 3.0, first.y - hairline + 5.0 * medium.x);
    float hairy =
        clamp(max(in_front * brow(place_mm, 0.8 * medium.x), max(whiskers, scalp)), 0.0, 1.0);
    albedo = mix(albedo, min(hair_rgb, 0.6 * skin_rgb + scalp) * (1.0 + 0.5 * fine.w), hairy);
    albedo = mix(albedo, vec3(0.45, 0.4, 0.3), second.z);

    vec3 normal = normalize(normalize(surface_normal) + vec3(0.07 * fine.zw + 0.04 * medium.xz, 0));
    // The muscle along the lower lid makes a roll: it faces up, and then down into a groove.
    float across_roll = (lid_mm - lid_roll.x) / lid_roll.x;
    float on_lower_lid = (1.0 - upper) * bell((place_mm.x - 32.0) / 14.0);
    normal.y -= 2.0 * lid_roll.y * on_lower_lid * across_roll * bell(across_roll / 0.8);
    normal = normalize(normal);
    float gloss = skin_gloss * (1.0 - hairy) * (1.0 + 0.6 * coarse.w) *
                  smoothstep(0.5, matte_rim_mm, lid_mm);
    gloss += waterline_gloss * on_lower_lid * bell(lid_mm / waterline_mm) * (1.0 + fine.x);
    // The only skin seen from behind is inside the mouth.
    vec3 front = shade(albedo, normal, second.y, gloss, skin_shininess);
    // Lids that are shut show the eye's state as plainly as an eyeball does.
    float on_lids = sign(first.x) * step(lid_mm, upper > 0.5 ? 5.0 : 1.5) * in_front;
    colour = vec4(point_and_facing.w > 0.0 ? front : 0.02 * lip_rgb, on_lids);
}
