// Showing what the agent's guide says, large enough to read from across the room.

import { act } from "./agent.js";
import { allowSound, announce, keepAwake, letSleep, soundAllowed } from "./attention.js";
import { actions, button, h, show } from "./dom.js";

const TITLES = { empty: () => "The empty room", enroll: (name) => `Enrolling ${name}`, test: (name) => `Testing ${name}` };
const INSISTING = { empty: "It is empty: record anyway", enroll: "It was them: keep anyway" };
const SIGNS = { come: "In", leave: "Out", keeping: "…", done: "✓", failed: "!" };
const NOTES = { come: [523, 784], stay: [659], leave: [784, 523], keeping: [659], done: [523, 659, 784], failed: [330, 262] };
const dialog = document.getElementById("guide");
let followed, said, closed;

dialog.oncancel = (event) => {
  event.preventDefault();
  dialog.querySelector("[key=Close]")?.click();
};

export async function startGuide(task, room, name = "", anyway = false) {
  allowSound();
  const started = await act("start_guide", { task, room, name, anyway });
  followed = started?.id ?? followed;
  return started;
}

const isOver = (guide) => ["done", "failed"].includes(guide.state);

/** A recording that is under way fills every browser's screen, and so does its outcome in those that followed it. */
export function showGuide(home, current) {
  const guide = home?.guide;
  if (guide && !isOver(guide)) followed = guide.id;
  if (!guide || guide.id !== followed || guide.id === closed) return hide();
  const shown = isOver(guide) ? { phase: guide.state, say: guide.say } : instruction(guide, home, current);
  if (shown.say !== said) announce(NOTES[shown.phase], shown.say);
  said = shown.say;
  dialog.className = shown.phase;
  show(
    dialog.querySelector(".sheet"),
    h("h2", TITLES[guide.task](guide.name)),
    h(".count", { "aria-hidden": "true" }, shown.left || (SIGNS[shown.phase] ?? "…")),
    h(".words", isOver(guide) ? outcome(guide) : prompt(guide, shown.say)),
    isOver(guide) ? afterwards(guide) : meanwhile(guide),
  );
  if (!dialog.open) dialog.showModal();
  (isOver(guide) ? letSleep : keepAwake)();
}

/** An outcome that this browser did not see come about, as after a reload. */
export function unreadOutcome(guide) {
  if (!guide || !isOver(guide) || [followed, closed].includes(guide.id)) return null;
  const title = `${TITLES[guide.task](guide.name)}: ${guide.state === "done" ? "done" : "not done"}`;
  return h("section.outcome.card", { "aria-label": title }, h("h2", title), outcome(guide), afterwards(guide));
}

function hide() {
  said = null;
  letSleep();
  dialog.close();
  dialog.querySelector(".sheet").replaceChildren();
}

function instruction({ room, state, say, left, activity }, home, current) {
  if (!current) return { phase: "failed", say: "No contact with Hushwave. Wait a moment." };
  if (state === "keeping") return { phase: "keeping", say };
  const radio = home.rooms.find((each) => each.room === room)?.receivers[0];
  if (!radio?.live) return { phase: "failed", say: "No signal from the radio. Nothing is being recorded." };
  return { phase: activity ? (state === "recording" ? "stay" : "come") : "leave", say, left };
}

const prompt = ({ passes, of, part, state }, say) => [
  of > 0 && state !== "keeping" && h("p.pass", `Pass ${Math.min(passes + 1, of)} of ${of}`),
  h("p.say", { "aria-live": "assertive" }, say),
  h("progress", { value: part, "aria-label": "Progress" }),
];

const meanwhile = ({ state }) =>
  actions(!soundAllowed() && button("Turn sound on", allowSound), state !== "keeping" && button("Stop", () => act("end_guide")));

const outcome = ({ say, warnings, advice }) => [
  h("p.said", { role: "status" }, say),
  warnings.map((words) => h("p.notice", words)),
  advice && h("p.tip", advice),
];

function afterwards({ id, task, room, name, state, may_insist: mayInsist }) {
  const close = () => {
    closed = id;
    hide();
    act("dismiss_guide");
  };
  const next = state === "failed" ? ["Try again", task] : task === "enroll" && ["Test it", "test"];
  return actions(
    button("Close", close, next ? "quiet" : "main"),
    mayInsist && button(INSISTING[task], () => startGuide(task, room, name, true)),
    next && button(next[0], () => startGuide(next[1], room, name), "main"),
  );
}
