uniform vec3 background_rgb;
uniform float background_contrast;

void main() {
    vec4 shapes = noise(first.xy * room_detail * vec2(0.004, 0.002), room_offset);
    vec3 variation = shapes.xxx + 0.3 * shapes.xzw + smoothstep(0.0, 0.08, shapes.y) - 0.5;
    colour = vec4(background_rgb * exp(background_contrast * variation), 0);
}
