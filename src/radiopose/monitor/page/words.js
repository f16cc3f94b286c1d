// What each state is called, and how much it should worry the reader.

export const KINDS = {
  fall: ["Fall", "alarm"],
  zone: ["In a danger zone", "alarm"],
  no_movement: ["No movement", "alarm"],
  monitoring_lost: ["Monitoring lost", "warn"],
  test: ["Test alert", "warn"],
};
const STATES = {
  waiting: ["Waiting for nodes", "warn"],
  no_signal: ["No signal", "warn"],
  unfamiliar: ["Unfamiliar radio", "warn"],
  calibrating: ["Calibrating", "idle"],
  person: ["Person present", "good"],
  empty: ["Empty", "idle"],
  motion: ["Motion", "good"],
  quiet: ["No motion", "idle"],
};

/** A room's headline and tone: its worst alert, or else its state. */
export function verdict(room) {
  const kind = Object.keys(KINDS).find((kind) => room.alerts.includes(kind));
  if (kind) return KINDS[kind];
  if (room.down) return ["Person down", "alarm"];
  if (room.replayed && room.state === "waiting") return ["Replay over", "idle"];
  if (room.unseen && room.state === "person") return ["Person still, not seen", "warn"];
  return STATES[room.state];
}

export function siteVerdict(rooms) {
  const count = (n) => `${n} room${n === 1 ? "" : "s"}`;
  const having = (tone) => rooms.filter((room) => verdict(room)[1] === tone).length;
  if (having("alarm")) return [`${count(having("alarm"))} in alarm`, "alarm"];
  if (having("warn")) return [`${count(having("warn"))} not fully monitored`, "warn"];
  if (rooms.every((room) => room.state === "waiting")) return ["Nothing is being monitored", "idle"];
  return [`${count(rooms.length)} monitored, no alarm`, "good"];
}

export function plain(name) {
  const text = name.replaceAll("_", " ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function duration(seconds) {
  seconds = Math.max(0, Math.floor(seconds));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function timeOf(seconds) {
  const date = new Date(seconds * 1000);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}
