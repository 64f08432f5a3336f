// Talking to the agent. Addresses are relative, so they carry the token, or a proxy's prefix.

import { toast } from "./dialogs.js";

const ACTION_SECONDS = 120;
const UNANSWERED = "Hushwave did not answer, so this may or may not have been done. Look again once it is back.";

export const changes = new EventTarget();
export const changed = () => changes.dispatchEvent(new Event("change"));

/** The agent said no, and why. Any other error means that nothing was heard from it. */
export class Refusal extends Error {}

export async function ask(route, seconds, order) {
  const post = order && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(order) };
  const response = await fetch(`api/${route}`, { ...post, signal: AbortSignal.timeout(1000 * seconds) });
  if (response.status === 403) throw new Refusal(await response.text());
  const answer = await response.json();
  if (!response.ok) throw answer.plain ? new Refusal(answer.plain) : new Error(response.statusText);
  return answer;
}

const pending = new Set();

/** The agent's answer, or null once the household has been told why not. An order under way is not sent again. */
export async function act(route, order = {}) {
  const key = JSON.stringify([route, order]);
  if (pending.has(key)) return null;
  pending.add(key);
  document.body.classList.add("busy");
  try {
    return await ask(route, ACTION_SECONDS, order);
  } catch (error) {
    toast(error instanceof Refusal ? error.message : UNANSWERED);
    return null;
  } finally {
    pending.delete(key);
    document.body.classList.toggle("busy", pending.size > 0);
    changed();
  }
}

/** One of the agent's views, which counts only for `lifetime` seconds from when it was asked for. */
export class Feed {
  #facts;
  #asked = -Infinity;
  #answered = -Infinity;
  #waiting = 0;
  refusal = "";

  constructor(route, period, lifetime) {
    Object.assign(this, { route, period, lifetime });
  }

  /** The last that was heard, however old. */
  get facts() {
    return this.#facts;
  }

  get current() {
    return secondsSince(this.#answered) < this.lifetime;
  }

  get due() {
    return this.#waiting === 0 && secondsSince(this.#asked) >= this.period;
  }

  async load() {
    const asked = (this.#asked = Date.now());
    this.#waiting++;
    try {
      const facts = await ask(this.route(), this.lifetime);
      if (secondsSince(asked) <= secondsSince(this.#answered)) [this.#facts, this.#answered, this.refusal] = [facts, asked, ""];
    } catch (error) {
      this.refusal = error instanceof Refusal ? error.message : "";
      if (this.refusal) this.expire();
    } finally {
      this.#waiting--;
    }
  }

  expire() {
    this.#answered = -Infinity;
  }
}

/** By the wall clock, which alone runs on while a phone sleeps. It may also be set back. */
const secondsSince = (then) => Math.abs(Date.now() - then) / 1000;
