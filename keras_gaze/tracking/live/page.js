// The webcam loop and the calibration. One frame is under way at a time, and the rest are dropped.

import { ask } from "./server.js";
import * as stage from "./stage.js";

const ADVICE = {
  "tracking": "",
  "eyes closed": "",
  "no face": "No face is in view. Sit before the camera, with light on your face.",
  "someone else": "Go back to where you sat, or click your face in the preview.",
  "other screen": "The profile is for a screen of another size, or another zoom. Calibrate again.",
  "cut off": "An eye is out of view. Move toward the middle of the picture.",
  "eyes hidden": "Your eyes cannot be seen. Face the camera, add light, or take off dark glasses.",
  "too small": "Your face is too small to judge. Come nearer.",
};
const CAMERA_ADVICE = {
  NotAllowedError: "The camera was refused. Allow it beside the address bar, then reload.",
  NotFoundError: "No camera was found. Plug one in, then reload.",
  NotReadableError: "Another program is using the camera. Close it, then reload.",
};
const TARGETS = [
  [0.5, 0.5], [0.06, 0.08], [0.5, 0.08], [0.94, 0.08], [0.94, 0.5],
  [0.94, 0.92], [0.5, 0.92], [0.06, 0.92], [0.06, 0.5],
];
const [INTRODUCE_MS, SETTLE_MS, MEASURE_MS] = [2000, 800, 1000];
const MM_PER_INCH = 25.4;

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let targetPx = null;
let isCalibrating = false;
let hint = "";
let shownFaces = [];

function advise(text) {
  $("advice").textContent = text;
  $("stage-advice").textContent = text || hint;
}

function drawPreview(frame, faces) {
  const pen = Object.assign($("preview"), { width: frame.width, height: frame.height }).getContext("2d");
  pen.drawImage(frame, 0, 0);
  pen.lineWidth = frame.width / 320;
  shownFaces = faces;
  $("choose").hidden = faces.every((face) => face.is_subject);
  for (const { box: [left, top, right, bottom], arrows, is_subject } of faces) {
    pen.strokeStyle = is_subject ? "#3cff5a" : "#fff8";
    pen.strokeRect(left, top, right - left, bottom - top);
    pen.strokeStyle = "#3cff5a";
    for (const [[x0, y0], [x, y]] of arrows) {
      const [dx, dy] = [(x0 - x) / 5, (y0 - y) / 5];
      const barbs = `M${x + dx - dy / 2} ${y + dy + dx / 2}L${x} ${y}L${x + dx + dy / 2} ${y + dy - dx / 2}`;
      pen.stroke(new Path2D(`M${x0} ${y0}L${x} ${y}${barbs}`));
    }
  }
}

function showSaved({ profile, table, error_deg, missed }) {
  $("show").hidden = !profile;
  if (!profile) return;
  const text =
    `Calibrated, to ${error_deg.toFixed(1)}° on targets that the fit had not seen` +
    `${missed ? ` (${missed} missed)` : ""}.\nProfile: ${profile}\nRecording to: ${table}`;
  if ($("saved").textContent !== text) $("saved").textContent = text; // Or it could not be selected.
}

async function follow(video) {
  const frame = new OffscreenCanvas(1, 1);
  const [startMs, recentMs] = [performance.now(), []];
  // In a hidden tab frames are not announced, and the timer takes over.
  const nextFrame = () => Promise.race([new Promise((next) => video.requestVideoFrameCallback(next)), pause(250)]);
  for (let arrived = nextFrame(); video.srcObject.active; ) {
    await arrived;
    arrived = nextFrame();
    Object.assign(frame, { width: video.videoWidth, height: video.videoHeight });
    frame.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
    const query = { time_s: (performance.now() - startMs) / 1000 };
    if (targetPx) query.target_px = targetPx;
    const reply = await ask("frame", query, await frame.convertToBlob({ type: "image/jpeg", quality: 0.92 }));

    const showsPoint = stage.isOpen() && !isCalibrating;
    const isOtherScreen = showsPoint && !stage.hasSize(reply.saved.screen_size_px);
    if (!stage.isOpen()) drawPreview(frame, reply.faces);
    if (showsPoint) stage.showPoint(isOtherScreen ? null : reply.point_px);
    advise(ADVICE[isOtherScreen ? "other screen" : reply.state]);
    showSaved(reply.saved);
    recentMs.push(performance.now());
    while (recentMs.at(-1) - recentMs[0] > 1000) recentMs.shift();
    $("rate").value = `${recentMs.length} frames a second`;
  }
  throw new Error("The camera has stopped. Check it, then reload.");
}

async function calibrate() {
  hint = "Look at each dot until it moves. Esc cancels.";
  await stage.open();
  await ask("forget");
  stage.showTarget(TARGETS[0]);
  await pause(INTRODUCE_MS);
  hint = "";
  const { origin, size } = stage.area();
  for (const shares of TARGETS) {
    stage.showTarget(shares);
    await pause(SETTLE_MS);
    if (!stage.isOpen()) throw new Error("The calibration was cancelled.");
    stage.showTarget(shares, true);
    targetPx = shares.map((share, axis) => origin[axis] + share * size[axis]);
    await pause(MEASURE_MS);
    targetPx = null;
  }
  if (!stage.isOpen()) throw new Error("The calibration was cancelled.");
  stage.showTarget(null);
  const mmPerPx = ($("diagonal").value * MM_PER_INCH) / Math.hypot(screen.width, screen.height);
  await ask("calibrate", { size_px: size, origin_px: origin, width_mm: mmPerPx * size[0] });
}

$("controls").addEventListener("submit", async (event) => {
  event.preventDefault();
  isCalibrating = $("calibrate").disabled = true;
  $("outcome").textContent = "";
  try {
    await calibrate();
  } catch (error) {
    stage.close();
    $("outcome").textContent = error.message;
  }
  hint = "Esc leaves this view.";
  isCalibrating = $("calibrate").disabled = false;
});
$("show").addEventListener("click", () => {
  hint = "Esc leaves this view.";
  stage.open();
});
$("preview").addEventListener("click", ({ target, offsetX, offsetY }) => {
  // Offsets are in the canvas's own frame, so they hold when it is mirrored.
  const [x, y] = [(offsetX * target.width) / target.clientWidth, (offsetY * target.height) / target.clientHeight];
  const clicked = shownFaces.find(({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom);
  if (clicked) ask("choose", { face: clicked.face }).catch((error) => advise(error.message));
});
const mirrorPreview = () => $("preview").classList.toggle("mirrored", $("mirror").checked);
$("mirror").addEventListener("change", mirrorPreview);
mirrorPreview();

try {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720 } });
  await video.play();
  await ask("start");
  $("calibrate").disabled = false;
  await follow(video);
} catch (error) {
  stage.close();
  $("calibrate").disabled = true;
  $("rate").value = "";
  advise(CAMERA_ADVICE[error.name] ?? error.message);
}
