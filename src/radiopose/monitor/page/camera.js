// From a model's coordinates to the canvas and back. A "spot" is a place in the plane that zones are drawn
// on: the picture for a 2D model, and the floor for a 3D one.

const PITCH = 0.42;

export class Camera {
  constructor(figure) {
    const pose = figure.mean_pose;
    this.solid = pose[0].length === 3;
    this.up = "xyz".indexOf(figure.up[1]);
    this.sign = figure.up[0] === "+" ? 1 : -1;
    this.plane = this.solid ? [0, 1, 2].filter((axis) => axis !== this.up) : [0, 1];
    this.hand = this.up === 1 ? -this.sign : this.sign; // keeps left and right from being mirrored
    this.yaw = -0.45;
    const heights = pose.map((joint) => this.sign * joint[this.up]);
    this.stature = Math.max(...heights) - Math.min(...heights) || 1;
    if (figure.unit === "m") this.stature = Math.max(this.stature, 1.6); // a mean pose is shorter than anyone
    this.floor = Math.min(...heights) - 0.05 * this.stature;
    this.cell = figure.unit === "m" ? 0.5 : this.stature / 4;
    this.low = [Infinity, Infinity];
    this.high = [-Infinity, -Infinity];
    this.picture = figure.image_size && !this.solid ? [[0, 0], figure.image_size] : [];
    const spots = pose.map((joint) => this.spot(joint));
    this.include(spots, (this.solid ? 0.75 : 0.15) * this.stature);
    if (!this.solid && this.up === 1) this.include([-1, 1].map((side) => spots[0].with(0, spots[0][0] + side * this.stature)));
  }

  spot(joint) {
    return this.plane.map((axis) => joint[axis]);
  }

  /** Widen the view to hold these spots. It never narrows, so that the room holds still. */
  include(spots, margin = 0) {
    const step = this.cell;
    for (const spot of spots)
      for (const n of [0, 1]) {
        this.low[n] = Math.min(this.low[n], Math.floor((spot[n] - margin) / step) * step);
        this.high[n] = Math.max(this.high[n], Math.ceil((spot[n] + margin) / step) * step);
      }
  }

  get outline() {
    const [[left, near], [right, far]] = [this.low, this.high];
    return [[left, near], [right, near], [right, far], [left, far]];
  }

  fit(width, height) {
    const corners = this.outline.flatMap((spot) => [0, 1.05 * this.stature].map((up) => this.#flat(spot, up)));
    const [xs, ys] = [0, 1].map((n) => corners.map((corner) => corner[n]));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    this.scale = Math.min((width - 24) / (right - left), (height - 48) / (bottom - top));
    this.shift = [(width - this.scale * (left + right)) / 2, (height - 16 - this.scale * (top + bottom)) / 2];
  }

  #flat([a, b], height) {
    if (!this.solid) return this.up === 1 ? [a, -this.sign * b] : [b, -this.sign * a];
    const [cos, sin] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const away = a * sin + this.hand * b * cos;
    return [a * cos - this.hand * b * sin, -away * Math.sin(PITCH) - height * Math.cos(PITCH)];
  }

  place(spot, height = 0) {
    return this.#flat(spot, height).map((value, n) => value * this.scale + this.shift[n]);
  }

  project(joint) {
    return this.place(this.spot(joint), this.sign * joint[this.up] - this.floor);
  }

  /** The spot under a point of the canvas. */
  spotAt(point) {
    const [x, y] = point.map((value, n) => (value - this.shift[n]) / this.scale);
    if (!this.solid) return this.up === 1 ? [x, -this.sign * y] : [-this.sign * y, x];
    const [cos, sin, away] = [Math.cos(this.yaw), Math.sin(this.yaw), -y / Math.sin(PITCH)];
    return [x * cos + away * sin, this.hand * (away * cos - x * sin)];
  }
}
