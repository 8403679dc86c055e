// Extra: opacity.
uniform vec3 hair_rgb;

void main() { colour = vec4(min(hair_rgb, 0.03) * (ambient_rgb + 0.3), first.x); }
