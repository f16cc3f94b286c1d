// The list of a room's zones, and drawing a new one.

import { $, api, el, fill, roomPath } from "./dom.js";
import { plain } from "./words.js";

const GROUPS = { Hands: /wrist|hand/i, Feet: /ankle|foot|toe|heel/i };
const HINT = "Click or tap each corner of the zone in the picture.";

export class ZoneEditor {
  form = $("drawing");

  constructor(stage, refresh) {
    Object.assign(this, { stage, refresh });
    $("draw").onclick = () => this.#begin();
    $("undo").onclick = () => this.#edit(stage.draft.slice(0, -1));
    this.form.onreset = () => this.#edit(null);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.#finish().catch((error) => ($("hint").textContent = error.message));
    };
    stage.canvas.onclick = (event) => {
      if (!stage.draft) return;
      const spot = stage.camera.spotAt([event.offsetX, event.offsetY]);
      this.#edit([...stage.draft, spot.map((value) => Number(value.toFixed(2)))]);
    };
  }

  show(room) {
    this.room = room;
    $("zoning").hidden = !room.figure && !room.drawn_zones.length;
    $("draw").hidden = !room.figure;
    const zones = [...room.site_zones, ...room.drawn_zones.map((zone) => ({ ...zone, drawn: true }))];
    fill($("zones"), zones, (zone) => {
      const joints = zone.joints.map(plain).join(", ").toLowerCase() || "any joint";
      const about = el("small", {}, zone.kind === "rest" ? "Lying still is allowed" : `Alert on ${joints}`);
      const remove = el("button", { onclick: () => this.#remove(zone.name).catch((error) => alert(error.message)) }, "Remove");
      return el("li", {}, el("div", {}, zone.name, about), zone.drawn ? remove : el("small", {}, "site file"));
    });
  }

  #begin() {
    const { joints } = this.room.figure;
    const groups = Object.entries(GROUPS).map(([name, part]) => [name, joints.filter((joint) => part.test(joint))]);
    const choices = [["Any", []], ...groups.filter(([, members]) => members.length), ...joints.map((joint) => [plain(joint), [joint]])];
    this.form.elements.joints.replaceChildren(...choices.map(([name, members]) => new Option(name, JSON.stringify(members))));
    this.stage.camera.include(this.stage.camera.picture);
    this.#edit([]);
    $("room").scrollIntoView({ block: "nearest" });
  }

  #edit(draft) {
    this.stage.draft = draft;
    this.stage.canvas.classList.toggle("drawing", Boolean(draft));
    this.stage.redraw();
    this.form.hidden = !draft;
    $("hint").textContent = HINT;
  }

  async #finish() {
    if (this.stage.draft.length < 3) throw new Error(`A zone needs three corners or more. ${HINT}`);
    const { zone: name, kind, joints } = Object.fromEntries(new FormData(this.form));
    const zone = { name, kind, joints: JSON.parse(joints), corners: this.stage.draft, unit: this.room.figure.unit };
    await this.#save([...this.room.drawn_zones, zone]);
    this.form.reset();
  }

  async #remove(name) {
    if (confirm(`Remove the zone “${name}”?`)) await this.#save(this.room.drawn_zones.filter((zone) => zone.name !== name));
  }

  async #save(zones) {
    await api(`${roomPath(this.room.name)}/zones`, "PUT", zones);
    await this.refresh();
  }
}
