// Link health, and the waterfall of one link.

import { $, el, fill } from "./dom.js";

const COLUMNS = 300;
const SILENT_SECONDS = 2;
const COLOURS = [[16, 12, 48], [59, 72, 150], [33, 145, 150], [110, 206, 98], [253, 235, 80]];
const canvas = $("waterfall");
const context = canvas.getContext("2d");
let spread = 0.05; // the usual size of a change, which sets the contrast
let usual = null; // each subcarrier's slow mean, so that the picture shows change

export function clearWaterfall() {
  usual = null;
  context.clearRect(0, 0, canvas.width, canvas.height);
}

/** A lost packet, null, repeats the last column dimmed, so that a dead link fades to black. */
export function addColumn(amplitude) {
  if (amplitude && usual?.length !== amplitude.length) {
    usual = [...amplitude];
    Object.assign(canvas, { width: COLUMNS, height: amplitude.length });
  }
  if (!usual) return;
  context.drawImage(canvas, -1, 0);
  if (!amplitude) {
    context.fillStyle = "#0b121b22";
    return context.fillRect(COLUMNS - 1, 0, 1, canvas.height);
  }
  const column = context.createImageData(1, amplitude.length);
  amplitude.forEach((value, n) => {
    usual[n] += 0.01 * (value - usual[n]);
    spread += 1e-4 * (Math.abs(value - usual[n]) - spread);
    const place = (0.5 + 0.499 * Math.tanh((value - usual[n]) / (3 * spread + 0.05))) * (COLOURS.length - 1);
    const [low, high] = COLOURS.slice(Math.floor(place));
    column.data.set([...low.map((part, c) => part + (high[c] - part) * (place % 1)), 255], 4 * n);
  });
  context.putImageData(column, COLUMNS - 1, 0);
}

export const isHeard = (link) => link.silent_seconds !== null && link.silent_seconds < SILENT_SECONDS;
const arrow = (name) => name.replace(">", " → ");

export function showLinks(links, chosen, choose) {
  $("radio").hidden = !links.length;
  $("heard").textContent = `${links.filter(isHeard).length} of ${links.length} links heard`;
  $("link").textContent = arrow(chosen ?? "");
  fill($("links"), links.map((link) => link.name), (name) =>
    el("button", { onclick: () => choose(name) }, arrow(name), el("i"), el("small")),
  );
  const best = Math.max(1, ...links.map((link) => link.rate));
  links.forEach((link, n) => {
    const button = $("links").children[n];
    const share = isHeard(link) ? link.rate / best : 0;
    const strength = link.rssi === null ? "" : ` · ${Math.round(link.rssi)} dBm`.replace("-", "−");
    button.dataset.tone = share > 0.6 ? "good" : share > 0 ? "warn" : "alarm";
    button.ariaCurrent = link.name === chosen;
    button.style.setProperty("--share", `${100 * share}%`);
    button.lastChild.textContent = isHeard(link) ? `${Math.round(link.rate)}/s${strength}` : "silent";
  });
}
