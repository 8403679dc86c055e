// The full-screen view: calibration targets, then the gaze point and its heat map.
// Places are in the desktop's CSS pixels, so a display's scale changes none of them.

const HEAT_COLUMNS = 96;
const HEAT_SPREAD_CELLS = 3;
const [stage, heat, target, point] = ["stage", "heat", "target", "point"].map((id) =>
  document.getElementById(id),
);
let dwell = null;

export const isOpen = () => !stage.hidden;

export async function open() {
  stage.hidden = false;
  point.hidden = target.hidden = true;
  heat.width = 0;
  dwell = null;
  // Where full screen is refused, the window serves as the screen.
  await stage.requestFullscreen().catch(() => {});
}

export function close() {
  stage.hidden = true;
  if (document.fullscreenElement) document.exitFullscreen();
}
document.addEventListener("fullscreenchange", () => document.fullscreenElement || close());
document.addEventListener("keydown", ({ key }) => key === "Escape" && close());

export function area() {
  const [sides, above] = document.fullscreenElement
    ? [0, 0]
    : [outerWidth - innerWidth, outerHeight - innerHeight];
  return { origin: [screenX + sides / 2, screenY + above], size: [innerWidth, innerHeight] };
}

// A bar at a screen's edge may come and go.
export const hasSize = (size = []) => area().size.every((side, axis) => Math.abs(side / size[axis] - 1) < 0.06);

function place(element, shares) {
  element.hidden = !shares;
  if (shares) [element.style.left, element.style.top] = shares.map((share) => `${100 * share}%`);
}

export function showTarget(shares, measuring = false) {
  place(target, shares);
  target.classList.toggle("measuring", measuring);
}

export function showPoint(desktopPoint) {
  const { origin, size } = area();
  const shares = desktopPoint?.map((pixel, axis) => (pixel - origin[axis]) / size[axis]);
  place(point, shares?.map((share) => Math.min(1, Math.max(0, share))));
  if (shares) addHeat(shares, size);
}

function addHeat([x, y], [width, height]) {
  if (!dwell) {
    [heat.width, heat.height] = [HEAT_COLUMNS, Math.ceil((HEAT_COLUMNS * height) / width)];
    dwell = new Float32Array(heat.width * heat.height);
  }
  dwell.forEach((_, cell) => {
    const across = (cell % heat.width) + 0.5 - x * heat.width;
    const down = Math.floor(cell / heat.width) + 0.5 - y * heat.height;
    dwell[cell] += Math.exp(-(across ** 2 + down ** 2) / (2 * HEAT_SPREAD_CELLS ** 2));
  });
  const most = dwell.reduce((a, b) => Math.max(a, b), 1);
  const picture = new ImageData(heat.width, heat.height);
  dwell.forEach((value, cell) => {
    const share = value / most;
    picture.data.set([255, 230 * (1 - share), 0, 220 * Math.sqrt(share)], 4 * cell);
  });
  heat.getContext("2d").putImageData(picture, 0, 0);
}
