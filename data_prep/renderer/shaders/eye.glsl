// Extras: the vertex in the eye's own frame, whose z is the optical axis.
uniform mat3 head_to_eye;
uniform vec3 iris_rgb, sclera_rgb, skin_rgb;
uniform vec2 pupil_offset_mm, corner_shadow, lid_shadow, lid_span_mm, lid_heights_mm[16];
uniform float iris_radius_mm, iris_z_mm, cornea_centre_z_mm, limbus_softness_mm, limbal_ring;
uniform float pupil_share, redness, inner_darkness;

const float CORNEA_INDEX = 1.376;

vec3 iris(vec3 own_mm, vec3 cornea_normal) {
    vec3 bent = refract(head_to_eye * view_ray(), cornea_normal, 1.0 / CORNEA_INDEX);
    vec2 place_mm = own_mm.xy + bent.xy * max((iris_z_mm - own_mm.z) / min(bent.z, -0.1), 0.0);
    float radius = length(place_mm) / iris_radius_mm;
    vec4 fibres = noise(14.0 * normalize(place_mm + 1e-4) + 3.0 * radius, grain_offset);
    vec3 albedo = iris_rgb * (1.0 + 0.5 * fibres.x);
    albedo *= mix(vec3(1), vec3(1.15, 0.9, 0.7), bell((radius - 0.4) / 0.2));
    albedo *= 1.0 - limbal_ring * smoothstep(0.65, 1.0, length(own_mm.xy) / iris_radius_mm);
    // The cornea focuses light onto the iris's far side.
    albedo *= 1.0 - 0.5 * dot(place_mm / iris_radius_mm, (head_to_eye * light_directions[0]).xy);
    vec2 pupil_mm = pupil_offset_mm * vec2(-sign(point_mm.x), 1);
    float pupil_edge = length(place_mm - pupil_mm) / iris_radius_mm - pupil_share;
    return mix(vec3(0.003), albedo, smoothstep(-0.04, 0.04, pupil_edge));
}

void main() {
    vec3 own_mm = first.xyz;
    float along = clamp((point_mm.x - lid_span_mm.x) / (lid_span_mm.y - lid_span_mm.x), 0.0, 0.999);
    int knot = int(along * 15.0);
    vec2 lids_mm = mix(lid_heights_mm[knot], lid_heights_mm[knot + 1], fract(along * 15.0));
    float below_upper_mm = max(lids_mm.x - point_mm.y, 0.0),
          above_lower_mm = max(point_mm.y - lids_mm.y, 0.0);

    // The limbus is a little wider than it is tall.
    float outside_mm = length(own_mm.xy * vec2(1, 1.05)) - iris_radius_mm;
    float on_iris = step(0.0, own_mm.z) *
                    (1.0 - smoothstep(-limbus_softness_mm, limbus_softness_mm, outside_mm));
    vec3 cornea_normal = normalize(own_mm - vec3(0, 0, cornea_centre_z_mm));
    vec4 veins = noise(1.5 * own_mm.xy, grain_offset);
    vec4 blotches = noise(0.6 * own_mm.xy, grain_offset);
    float toward_corner = smoothstep(0.28, 0.55, abs(along - 0.5)) * (1.0 + 0.6 * veins.x);
    vec3 sclera = mix(sclera_rgb, (0.5 * skin_rgb + 0.3 * sclera_rgb) * vec3(1, 0.7, 0.7),
                      redness * toward_corner);
    vec3 albedo =
        mix(sclera * (1.0 - 0.25 * bell(outside_mm / 1.2)), iris(own_mm, cornea_normal), on_iris);

    // `along` runs from the nose outward.
    float in_corner = smoothstep(corner_shadow.y, 0.5, abs(along - 0.5)) *
                      (along > 0.5 ? 1.0 : 0.4 + inner_darkness);
    vec3 matte_normal =
        normalize(mix(normalize(own_mm), vec3(0, 0, 1), on_iris) * head_to_eye + vec3(0, 0, 0.2));
    float openness = (1.0 - lid_shadow.x * exp(-below_upper_mm / lid_shadow.y)) *
                     (1.0 - 0.35 * exp(-above_lower_mm / 0.7)) *
                     (1.0 - corner_shadow.x * in_corner) *
                     mix(0.7, 1.0, smoothstep(0.0, 7.0, lids_mm.x - lids_mm.y));
    vec3 wet_normal = normalize(mix(normalize(own_mm), cornea_normal, on_iris)) * head_to_eye;
    vec3 mirrored = reflect(view_ray(), wet_normal);
    // The lids and brow hide the room from steep rays.
    float mirror = smoothstep(0.3, 2.0, below_upper_mm) * smoothstep(0.0, 0.5, mirrored.z) *
                   mix(0.4, 1.0, on_iris);
    vec3 matte = shade(albedo, matte_normal, 0.75, 0.0, 1.0) * openness * (1.0 + 0.2 * blotches.y);
    colour = vec4(matte + 0.014 * mirror * room(mirrored), sign(point_mm.x));
}
