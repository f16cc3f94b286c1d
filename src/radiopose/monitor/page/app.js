// The page follows one stream: every room's state, the alerts, and the poses of the room on show.

import { beep, showAlerts } from "./alerts.js";
import { $, api, el, fill, prose, roomPath } from "./dom.js";
import { addColumn, clearWaterfall, isHeard, showLinks } from "./radio.js";
import { Stage } from "./stage.js";
import { duration, plain, siteVerdict, verdict } from "./words.js";
import { ZoneEditor } from "./zones.js";

const STALE_MS = 3000;
const STALE_ALARM_MS = 15000;
const POSE_MS = 1500;
const stage = new Stage();
const zones = new ZoneEditor(stage, refresh);
let socket, opened, status, detail, link;
let chosen = new URLSearchParams(location.hash.slice(1)).get("room");
let unacknowledged = [];
let [lastStatus, lastPose] = [Date.now(), 0];

function connect() {
  if (socket) Object.assign(socket, { onmessage: null }).close();
  const address = new URL("api/stream", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  address.search = new URLSearchParams({ room: chosen ?? "", link: link ?? "" });
  [socket, opened] = [new WebSocket(address), Date.now()];
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    ({ poses: onPoses, status: onStatus, alerts: onAlerts })[message.type](message);
  };
}

function onPoses({ poses, amplitudes }) {
  lastPose = Date.now();
  amplitudes?.forEach(addColumn);
  for (const pose of poses) stage.setPose(pose);
}

function onAlerts({ alerts }) {
  unacknowledged = showAlerts(alerts, visit);
}

function onStatus(message) {
  [status, lastStatus] = [message, Date.now()];
  const { rooms, problems } = status;
  if (!rooms.some((room) => room.name === chosen)) select(rooms[0].name);
  const simulated = rooms.filter((room) => room.simulated).map((room) => room.name);
  const which = simulated.length < rooms.length ? ` in ${simulated.join(", ")}` : "";
  const replay = rooms.some((room) => room.replayed) ? "REPLAY of a file: this is not live." : "";
  $("simulated").textContent = `${simulated.length ? `SIMULATED${which}: the radio, or what the model learnt from, is not real. ` : ""}${replay}`;
  $("simulated").hidden = !$("simulated").textContent;
  fill($("problems"), problems, (problem) => Object.assign(prose("p", problem), { className: "banner" }));
  showRooms(rooms);
  const room = rooms.find((room) => room.name === chosen);
  showRoom(room);
  stage.addLevel(room.motion);
  tick();
}

function showRooms(rooms) {
  $("rooms").hidden = rooms.length < 2;
  $("rooms").classList.toggle("many", rooms.length > 10);
  fill($("rooms"), rooms.map((room) => room.name), (name) => {
    const text = el("span", {}, el("b", {}, name), el("span"), el("small"));
    return el("button", { onclick: () => visit(name) }, el("span", { className: "mark" }), text);
  });
  rooms.forEach((room, n) => {
    const tile = $("rooms").children[n];
    const [, headline, aside] = tile.lastChild.children;
    [headline.textContent, tile.dataset.tone] = verdict(room);
    const doing = tile.dataset.tone === "good" && room.activity ? plain(room.activity) : "";
    aside.textContent = [doing, room.fall_alerts ? "" : "No fall alerts"].filter(Boolean).join(" · ");
    tile.ariaCurrent = room.name === chosen;
  });
}

function showRoom(room) {
  const [headline, tone] = verdict(room);
  const timed = !room.alerts.length && !room.down && !room.unseen;
  stage.tone = $("room").dataset.tone = tone;
  $("name").textContent = room.name;
  $("headline").replaceChildren(headline, el("small", {}, timed ? `for ${duration(status.time - room.since)}` : ""));
  $("operation").hidden = !room.activity;
  $("activity").textContent = plain(room.activity ?? "");
  $("clear").hidden = !room.down && !room.unseen;
  const advice = detail?.advice ?? [];
  const waiting = room.state === "waiting";
  fill($("message"), message(room, advice), (line) => prose("p", line));
  fill($("notes"), [...(waiting ? [] : advice), ...room.notes], (note) => prose("li", note));
  $("legend").textContent = legend(room);
}

function message({ state, replayed, unseen }, advice) {
  if (state === "waiting") return replayed ? ["The replay is over"] : ["Nothing heard yet", ...advice];
  if (state === "calibrating") return ["Learning the quiet room", "Keep still, or step outside, for three seconds."];
  if (state === "no_signal" && !unseen) return ["This room is not being watched"];
  return state === "empty" && !stage.draft ? ["Nobody here"] : [];
}

function legend(room) {
  if (room.unseen) return "The radio has lost the person, and saw nobody leave. This is where they were last seen.";
  if (room.motion !== null) return "Change in the radio over the last minute.";
  if (!stage.camera) return "";
  return `Faded joints are doubtful.${stage.camera.solid ? " Drag to turn the room." : ""}`;
}

function select(name) {
  [chosen, detail, link] = [name, null, null];
  history.replaceState(null, "", `#${new URLSearchParams({ room: name })}`);
  zones.form.reset();
  stage.reset();
  follow(null);
  refresh();
}

function visit(name) {
  if (name !== chosen) select(name);
  $("room").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function follow(name) {
  link = name;
  clearWaterfall();
  connect();
}

async function refresh() {
  if (chosen === null) return;
  const room = await api(roomPath(chosen)).catch(() => null); // the stream's silence reports a lost server
  if (room?.name !== chosen) return;
  detail = room;
  stage.setRoom(room);
  zones.show(room);
  const first = room.links.find(isHeard);
  if (first && !room.links.some(({ name }) => name === link)) follow(first.name);
  showLinks(room.links, link, follow);
}

function tick() {
  const silence = Date.now() - lastStatus;
  const stale = silence > STALE_MS;
  document.body.classList.toggle("stale", stale);
  $("stale").hidden = !stale;
  $("stale").textContent = `No contact with the monitor for ${duration(silence / 1000)}. Nothing here is live. Reconnecting…`;
  const [text, tone] = stale ? ["Not connected", "warn"] : status ? siteVerdict(status.rooms) : ["Connecting…", "idle"];
  Object.assign($("verdict"), { textContent: text }).dataset.tone = tone;
  $("clock").textContent = new Date().toLocaleTimeString();
  document.title = `${unacknowledged.length ? `(${unacknowledged.length}) ALERT · ` : ""}${text} · radiopose`;
  if (stage.pose && Date.now() - lastPose > POSE_MS) stage.setPose(null);
  if (unacknowledged.length || silence > STALE_ALARM_MS) beep(unacknowledged.some(({ kind }) => kind !== "monitoring_lost"));
  const age = Date.now() - opened;
  if ((socket.readyState === WebSocket.CLOSED && age > 1000) || (stale && age > 2 * STALE_MS)) connect();
}

const report = (error) => alert(`That did not work: ${error.message}`);
$("test").onclick = () => api("alerts/test", "POST").catch(report);
$("clear").onclick = () =>
  confirm("Has somebody seen that nobody in this room needs help?") && api(`${roomPath(chosen)}/clear`, "POST").catch(report);
connect();
refresh();
setInterval(tick, 500);
setInterval(refresh, 1000);
