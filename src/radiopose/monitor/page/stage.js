// The picture of one room: its skeleton and zones or, with no model, its motion over the last minute.

import { Camera } from "./camera.js";
import { $ } from "./dom.js";

const INK = { good: "#3fe0c0", left: "#62b5ff", alarm: "#ff6470", warn: "#f6b445", idle: "#93a2b5" };
const ZONE_INK = { danger: "#ff6470", rest: "#a78bfa", draft: "#ffffff" };
const TRAIL_FRAMES = 240;
const LEVELS_SHOWN = 120;

export class Stage {
  canvas = $("stage");
  pen = this.canvas.getContext("2d");
  draft = null; // the corners of a zone being drawn

  constructor() {
    this.reset();
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    this.canvas.onpointermove = (event) => {
      if (!event.buttons || this.draft || !this.camera?.solid) return;
      this.camera.yaw += event.movementX / 150;
      this.redraw();
    };
  }

  reset() {
    Object.assign(this, { figure: null, camera: null, pose: null, lastSeen: null, tone: "idle" });
    Object.assign(this, { zones: [], trail: [], levels: [] });
    this.redraw();
  }

  setRoom({ figure, last_seen, site_zones, drawn_zones }) {
    if (JSON.stringify(figure) !== JSON.stringify(this.figure))
      Object.assign(this, { figure, camera: figure && new Camera(figure), pose: null, trail: [] });
    this.lastSeen = last_seen;
    this.zones = [...site_zones, ...drawn_zones].filter((zone) => !zone.unit || zone.unit === figure?.unit);
    this.camera?.include(this.zones.flatMap((zone) => zone.corners));
    this.redraw();
  }

  setPose(pose) {
    const fits = pose?.keypoints?.length === this.figure?.joints.length && pose?.keypoints?.flat().every(Number.isFinite);
    this.pose = fits ? pose : null;
    if (fits && pose.state === "person") {
      const spots = pose.keypoints.map((joint) => this.camera.spot(joint));
      if (!this.draft) this.camera.include(spots);
      const middle = [0, 1].map((n) => spots.reduce((sum, spot) => sum + spot[n], 0) / spots.length);
      const last = this.trail.at(-1) ?? middle;
      this.trail.push(middle.map((value, n) => last[n] + 0.15 * (value - last[n])));
    }
    if (this.trail.length > TRAIL_FRAMES || !fits) this.trail.shift();
    this.redraw();
  }

  addLevel(level) {
    this.levels = [...this.levels, level].slice(-LEVELS_SHOWN);
    this.redraw();
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      const { clientWidth: width, clientHeight: height } = this.canvas;
      Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      Object.assign(this.pen, { lineCap: "round", lineJoin: "round", font: "600 13px system-ui, sans-serif" });
      if (!this.camera) return this.#levels(width, height);
      this.camera.fit(width, height);
      this.#ground();
      for (const zone of this.zones) this.#zone(zone.corners, zone.kind, zone.name);
      if (this.draft) this.#zone(this.draft, "draft", "");
      if (this.pose) this.#skeleton(this.pose.keypoints, this.pose.radius, this.pose.state !== "person");
      else if (this.lastSeen?.length === this.figure.joints.length) this.#skeleton(this.lastSeen, null, true);
    });
  }

  #path(points, colour, alpha, width = 0) {
    const pen = Object.assign(this.pen, { strokeStyle: colour, fillStyle: colour, globalAlpha: alpha });
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    if (width) Object.assign(pen, { lineWidth: width }).stroke();
    else pen.fill();
  }

  #disc(point, radius, colour, alpha) {
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: alpha }).beginPath();
    this.pen.arc(...point, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  #ground() {
    const { low, high, cell, outline, solid } = this.camera;
    const place = (spots) => spots.map((spot) => this.camera.place(spot));
    this.#path(place(outline), "#7fa8d8", 0.06);
    this.#path(place([...outline, outline[0]]), "#7fa8d8", 0.3, 1);
    for (const n of [0, 1]) {
      const step = cell * Math.ceil((high[n] - low[n]) / cell / 40);
      for (let at = low[n] + step; at < high[n] - step / 10; at += step)
        this.#path(place([low.with(n, at), high.with(n, at)]), "#7fa8d8", solid ? 0.15 : 0.08, 1);
    }
    if (solid)
      for (let n = 1; n < this.trail.length; n++)
        this.#path(place(this.trail.slice(n - 1, n + 1)), INK.good, (0.3 * n) / this.trail.length, 2);
  }

  #zone(corners, kind, name) {
    if (!corners.length) return;
    const points = corners.map((corner) => this.camera.place(corner));
    this.#path(points, ZONE_INK[kind], 0.15);
    this.pen.setLineDash([7, 6]);
    this.#path([...points, points[0]], ZONE_INK[kind], 0.85, 1.5);
    this.pen.setLineDash([]);
    if (kind === "draft") for (const point of points) this.#disc(point, 4, ZONE_INK.draft, 1);
    const middle = [0, 1].map((n) => points.reduce((sum, point) => sum + point[n], 0) / points.length);
    Object.assign(this.pen, { globalAlpha: 1, textAlign: "center" }).fillText(name, middle[0], middle[1] + 4);
  }

  #skeleton(keypoints, radius, doubtful) {
    const { camera, figure } = this;
    const size = camera.stature * camera.scale;
    const points = keypoints.map((joint) => camera.project(joint));
    // A joint that is good to a sixth of the body's height is solid; at a half it has nearly gone.
    const sureness = (n) => Math.max(0.2, Math.min(1, 1.4 - (2.4 * (radius?.[n] ?? 0)) / camera.stature));
    const ink = (n) => {
      if (this.tone === "alarm") return INK.alarm;
      return doubtful ? INK.warn : /[Ll]eft|^[Ll][_.A-Z]/.test(figure.joints[n]) ? INK.left : INK.good;
    };
    if (camera.solid)
      for (const bone of figure.bones)
        this.#path(bone.map((n) => camera.place(camera.spot(keypoints[n]))), "#000", 0.3, size * 0.04);
    points.forEach((point, n) => this.#disc(point, (radius?.[n] ?? 0) * camera.scale, ink(n), 0.022));
    this.pen.setLineDash(doubtful ? [size * 0.02, size * 0.04] : []);
    for (const [parent, child] of figure.bones) {
      const alpha = Math.min(sureness(parent), sureness(child));
      this.#path([points[parent], points[child]], ink(child), doubtful ? 0.6 : alpha, size * (doubtful ? 0.016 : 0.032));
    }
    this.pen.setLineDash([]);
    points.forEach((point, n) => {
      const head = /^head$/i.test(figure.joints[n]);
      this.#disc(point, size * (head ? 0.06 : 0.013), head ? ink(n) : "#fff", doubtful ? 0.5 : sureness(n));
    });
  }

  #levels(width, height) {
    if (this.levels.every((level) => level === null)) return;
    const base = height - 34;
    const y = (level) => base - (height - 60) * Math.min(1, Math.max(0.02, Math.log10(10 * level + 1e-9) / 3));
    const step = (width - 24) / LEVELS_SHOWN;
    this.pen.lineCap = "butt";
    this.levels.toReversed().forEach((level, n) => {
      const x = width - 12 - (n + 0.5) * step;
      if (level !== null) this.#path([[x, base], [x, y(level)]], level > 1 ? INK.good : INK.idle, level > 1 ? 0.9 : 0.45, 0.7 * step);
    });
    this.pen.setLineDash([6, 6]);
    this.#path([[12, y(1)], [width - 12, y(1)]], "#fff", 0.55, 1);
    this.pen.fillText("Motion above this line", 14, y(1) - 8);
  }
}
