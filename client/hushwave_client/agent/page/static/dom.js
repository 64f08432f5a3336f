// Building and updating the page. Text only ever becomes text nodes, so no name can be markup.

const HOOKS = ["onclick", "onsubmit", "onchange", "paint"];

/** `h("button.quiet", {onclick}, "Text")`. The attributes may be left out, and false children are dropped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HOOKS.includes(name)) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) node.classList.add(...classes);
  node.append(...present(rest));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Makes `parent` hold these children. Nodes of the same tag and `key` stay, and with them focus and typed text. */
export function show(parent, ...children) {
  patch(parent, present(children));
  for (const node of parent.querySelectorAll("[data-painted]")) node.paint(node);
}

function patch(parent, wanted) {
  const spare = [...parent.childNodes];
  const nodes = wanted.map((node) => {
    const place = spare.findIndex((old) => identity(old) === identity(node));
    return place < 0 ? node : update(spare.splice(place, 1)[0], node);
  });
  for (const old of spare) old.remove();
  nodes.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}

const identity = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.getAttribute?.("key")}`;

function update(old, node) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const { name } of [...old.attributes]) {
    if (!node.hasAttribute(name) && !["open", "style"].includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const hook of HOOKS) old[hook] = node[hook];
  if (old.role === "switch") old.checked = node.checked;
  patch(old, [...node.childNodes]);
  return old;
}

export const card = (title, ...children) => h("section.card", { key: title, "aria-label": title }, h("h2", title), children);
export const hint = (...words) => h("p.hint", words);
export const button = (words, onclick, look = "quiet") => h(`button.${look}`, { type: "button", key: typeof words === "string" && words, onclick }, words);
export const submit = (words) => h("button.main", words);
export const field = (label, attributes) => h("label.field", h("span", label), h("input", { autocomplete: "off", ...attributes }));
export const actions = (...buttons) => h(".actions", buttons);
export const fold = (summary, ...children) => h("details", { key: summary }, h("summary", summary), children);
export const spot = () => document.getElementById("spot").content.cloneNode(true);
export const row = (key, ...children) => h("li", { key }, children);
export const two = (title, ...details) => h(".two", h("strong", h("bdi", title)), details.map((detail) => detail && h("span", detail)));
export const check = (attributes, title, detail) => h("label.check", h("input", { type: "checkbox", ...attributes }), two(title, detail));

/** It moves only once the agent says so. */
export function toggle(title, detail, checked, send) {
  const onclick = (event) => {
    event.preventDefault();
    send(!checked);
  };
  return row(title, h("label.spread", two(title, detail), h("input", { type: "checkbox", role: "switch", checked, onclick })));
}

const STATES = { connecting: "Connecting", connected: "Connected", failed: "Not connected", revoked: "Revoked" };

/** For a line to something outside the home. */
export const linkCard = (title, state, ...children) =>
  h("section.card", { key: title, "aria-label": title }, h(".spread", h("h2", title), STATES[state] && h(`span.state.${state}`, STATES[state])), children);

/** `send` gets the form's data, and says whether it was taken. */
export function form(send, ...children) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const filled = event.currentTarget;
    if (await send(new FormData(filled))) filled.reset();
  };
  return h("form", { onsubmit }, children);
}

export function avatar(name) {
  const tint = [...name].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % 6;
  return h(`.avatar.tint${tint}`, { "aria-hidden": "true" }, (name.match(/[\p{L}\p{N}]/u) ?? [...name])[0].toUpperCase());
}

export const nameless = () => h(".avatar.nameless", { "aria-hidden": "true" }, "?");

const relative = new Intl.RelativeTimeFormat("en");

export function ago(seconds) {
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find((each) => seconds >= each[1]) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

export const lasting = (seconds) => (seconds < 90 ? `${Math.round(seconds)}\u00a0s` : `${Math.round(seconds / 60)}\u00a0min`);
export const count = (number, thing) => `${number.toLocaleString()} ${thing}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
