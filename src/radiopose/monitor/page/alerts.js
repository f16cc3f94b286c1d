// Alerts to see, hear and acknowledge.

import { $, api, el, fill } from "./dom.js";
import { KINDS, timeOf } from "./words.js";

const MOST_SHOWN = 4;
const audio = new AudioContext();
let lastBeep = 0;

// Browsers keep a page silent until it is touched, so the button shows for as long as that is so.
const showSound = () => ($("sound").hidden = audio.state === "running");
audio.onstatechange = showSound;
document.addEventListener("click", () => audio.resume());
showSound();

export function beep(urgent) {
  if (audio.state !== "running" || performance.now() - lastBeep < (urgent ? 1400 : 5000)) return;
  lastBeep = performance.now();
  (urgent ? [988, 784, 988, 784] : [523, 440]).forEach((frequency, n) => {
    const start = audio.currentTime + 0.2 * n;
    const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
    const level = new GainNode(audio, { gain: 0.5 });
    level.gain.setTargetAtTime(0, start + 0.12, 0.015);
    tone.connect(level).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.2);
  });
}

const origin = (alert) => (alert.simulated ? " · simulated" : alert.replayed ? " · replay" : "");

/** Returns those that nobody has acknowledged, the most urgent first. */
export function showAlerts(alerts, select) {
  const rank = (alert) => Object.keys(KINDS).indexOf(alert.kind) + (alert.ended ? 10 : 0);
  const waiting = alerts.filter((alert) => !alert.acknowledged).sort((a, b) => rank(a) - rank(b));
  const rest = waiting.slice(MOST_SHOWN).map((alert) => alert.id);
  fill($("alarms"), [...waiting.slice(0, MOST_SHOWN), ...(rest.length ? [rest] : [])], (item) =>
    Array.isArray(item) ? remainder(item) : alarm(item, select),
  );
  fill($("history"), alerts.slice(0, 50), entry);
  return waiting;
}

function acknowledger(label, ids) {
  const button = el("button", {}, label);
  button.onclick = async () => {
    try {
      for (const id of ids) await api(`alerts/${id}/acknowledge`, "POST");
    } catch {
      button.textContent = "Not sent: try again";
    }
  };
  return button;
}

function alarm(alert, select) {
  const [title, tone] = KINDS[alert.kind];
  const ended = alert.ended && alert.kind !== "test" ? ` · ended ${timeOf(alert.ended)}` : "";
  const message = alert.message.replace(`${title}: `, "").replace(/^./, (first) => first.toUpperCase());
  const text = el("small", {}, `${message} ${timeOf(alert.began)}${ended}${origin(alert)}`);
  const show = alert.kind === "test" ? [] : [el("button", { onclick: () => select(alert.room) }, "Show room")];
  const heading = el("b", {}, `${title} · ${alert.room}`);
  return el("li", { tone }, el("div", {}, heading, text), ...show, acknowledger("Acknowledge", [alert.id]));
}

const remainder = (ids) =>
  el("li", { tone: "warn" }, el("div", {}, `and ${ids.length} more`), acknowledger(`Acknowledge these ${ids.length}`, ids));

function entry(alert) {
  const [title, tone] = KINDS[alert.kind];
  const fate = !alert.ended ? "going on" : alert.acknowledged ? "over" : "over, not acknowledged";
  const unsent = alert.undelivered.length ? ` · not yet sent: ${alert.undelivered.join(", ")}` : "";
  const when = el("small", {}, `${timeOf(alert.began)} · ${fate}${unsent}${origin(alert)}`);
  const settled = alert.ended && alert.acknowledged;
  const text = el("div", {}, `${title} · ${alert.room}`, when);
  return el("li", { tone: settled ? "idle" : tone, title: alert.message }, el("span", { className: "mark" }), text);
}
