// Asking and telling the household.

import { actions, avatar, button, field, form, h, show, submit } from "./dom.js";

const box = document.getElementById("toast");
let fading;

export function toast(words) {
  box.textContent = words;
  box.togglePopover(false);
  box.showPopover();
  clearTimeout(fading);
  fading = setTimeout(() => box.togglePopover(false), 4000 + 60 * words.length);
}

box.onclick = () => box.togglePopover(false);

const question = document.getElementById("question");

export const dismiss = () => question.close();
export const cancel = (words = "Cancel") => button(words, dismiss);
question.onclose = () => question.open || question.replaceChildren();

/** The title gets the focus, so that a long question is read from its start and a stray key answers nothing. */
export function pose(title, ...children) {
  dismiss();
  question.replaceChildren();
  show(question, h("h2", { id: "asked", tabindex: -1, autofocus: true }, title), children);
  question.showModal();
  box.togglePopover(false);
}

/** A form in a question, which closes once `send` says that it was taken. */
export const answer = (send, ...children) => form(async (data) => (await send(data)) && dismiss(), children);

export function confirmed(title, words, verb, then) {
  const go = () => (dismiss(), then());
  pose(title, h("p", words), actions(cancel(), button(verb, go, "danger")));
}

export function askNewName(name, send) {
  const newName = field("New name", { name: "to", value: name, required: true, maxlength: 64 });
  pose(`Rename ${name}`, answer((data) => send(data.get("to")), newName, actions(cancel(), submit("Rename"))));
  question.querySelector("input").select();
}

export const choice = (words, then, picture = avatar(words)) => button([picture, words], () => (dismiss(), then()), "choice");
