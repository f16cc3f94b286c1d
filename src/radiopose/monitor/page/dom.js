// Names come from site files and nodes, so everything goes into the page as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function el(tag, { tone, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (tone) element.dataset.tone = tone;
  element.append(...children);
  return element;
}

/** Show an element for each item, making only the new ones, so that a button under a finger stays there. */
export function fill(parent, items, make) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const children = items.map((item) => {
    const key = JSON.stringify(item);
    const child = old.get(key) ?? Object.assign(make(item), { key });
    old.delete(key);
    return child;
  });
  for (const child of old.values()) child.remove();
  children.forEach((child, n) => parent.children[n] === child || parent.insertBefore(child, parent.children[n]));
}

/** Text whose `commands` are set as code. */
export const prose = (tag, text) =>
  el(tag, {}, ...text.split("`").map((part, n) => (n % 2 ? el("code", {}, part) : part)));

export async function api(path, method = "GET", body) {
  const headers = { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(8000);
  const answer = await fetch(`api/${path}`, { method, headers, signal, body: JSON.stringify(body) });
  if (answer.status === 401) location.reload();
  if (!answer.ok) throw new Error((await answer.json()).detail);
  return answer.status === 204 ? null : answer.json();
}

export const roomPath = (name) => `rooms/${encodeURIComponent(name)}`;
