// Talking to the agent. Addresses are relative, so they carry the token, or a proxy's prefix.

import { button, h, show } from "./dom.js";

export const changes = new EventTarget();

export async function ask(route, order) {
  const post = order && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(order) };
  const response = await fetch(`api/${route}`, post).catch(() => {
    throw new Error("The agent does not answer. Check that it is running.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The agent's answer, or null once the household has been told why not. */
export async function act(route, order = {}) {
  document.body.classList.add("busy");
  try {
    return await ask(route, order);
  } catch (error) {
    toast(error.message);
    return null;
  } finally {
    document.body.classList.remove("busy");
    changes.dispatchEvent(new Event("change"));
  }
}

let fading;

export function toast(words) {
  const box = document.getElementById("toast");
  box.textContent = words;
  box.togglePopover(false);
  box.showPopover();
  clearTimeout(fading);
  fading = setTimeout(() => box.togglePopover(false), 4000 + 60 * words.length);
}

const question = document.getElementById("question");

export const dismiss = () => question.close();
question.onclose = () => question.open || question.replaceChildren();

export function pose(title, ...children) {
  question.replaceChildren();
  show(question, h("h2", title), children);
  question.showModal();
}

export function confirmed(title, words, verb, then) {
  const go = () => (dismiss(), then());
  pose(title, h("p", words), h(".actions", button("Cancel", dismiss), button(verb, go, "danger")));
}
