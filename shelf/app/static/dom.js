// Building the page. Text only ever becomes text nodes, so markup from a server or a model stays text.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];

const present = (children) => children.flat(Infinity).filter(Boolean);

/** el("button.quiet", { onclick }, "Stop"). The properties are optional, and falsy children are skipped. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { data, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.assign(node.dataset, data);
  }
  node.append(...present(children));
  return node;
}

/** Replace a node's children. Focus moves to the new element with the same data-key, if there is one. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const drawnFrom = new WeakMap();

/** Like `fill`, but only if the data has changed: drawing again would drop a selection or a click. */
export function redraw(node, data, draw) {
  const stamp = JSON.stringify(data);
  if (drawnFrom.get(node) === stamp) return;
  drawnFrom.set(node, stamp);
  fill(node, draw(data));
}

/** Writing the same text again would make a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function table(headings, rows) {
  const head = el("tr", headings.map((heading) => el("th", { scope: "col" }, heading)));
  const row = ([first, ...rest]) => el("tr", el("th", { scope: "row" }, first), rest.map((cell) => el("td", cell)));
  return el("div.table", el("table", el("thead", head), el("tbody", rows.map(row))));
}

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (seconds) =>
  seconds < 1 ? `${Math.max(1, Math.round(seconds * 1000))} ms` : `${seconds.toFixed(1)} s`;

let toastTimer;

export function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 6000);
}

export function announce(text) {
  const log = $("#announcer");
  log.append(el("p", text));
  if (log.children.length > 10) log.firstChild.remove();
}
