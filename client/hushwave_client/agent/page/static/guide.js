// Showing what the agent's guide says, large enough to read from the spot.

import { act } from "./agent.js";
import { button, h, show } from "./dom.js";

const TITLES = { empty: () => "The empty room", enroll: (name) => `Enrolling ${name}`, test: (name) => `Testing ${name}` };
const STATES = { waiting: "Get ready", recording: "Recording", keeping: "Checking" };
const dialog = document.getElementById("guide");
let followed, said, sound;

dialog.oncancel = (event) => event.preventDefault();

export function startGuide(task, room, name = "", anyway = false) {
  sound ??= new AudioContext();
  return act("start_guide", { task, room, name, anyway }).then((started) => (followed = started?.id ?? followed, started));
}

/** A recording that is under way shows in every browser. Its outcome shows only in those that followed it. */
export function showGuide(guide) {
  const over = ["done", "failed"].includes(guide?.state);
  if (guide && !over) followed = guide.id;
  if (!guide || guide.id !== followed) {
    dialog.close();
    dialog.replaceChildren();
    return;
  }
  if (guide.say !== said) chime();
  said = guide.say;
  dialog.className = guide.state;
  show(dialog, h("h2", TITLES[guide.task](guide.name)), over ? outcome(guide) : prompt(guide));
  if (!dialog.open) dialog.showModal();
}

const prompt = (guide) => [
  h(".count", h("strong", guide.state === "keeping" ? "…" : guide.left), h("span", guide.task === "test" ? "Waiting" : STATES[guide.state])),
  h("p.say", { "aria-live": "assertive" }, guide.say),
  h("progress", { value: guide.part }),
  h(".actions", { key: "stop" }, guide.state !== "keeping" && button("Stop", () => act("end_guide"))),
];

function outcome({ task, room, name, state, say, warnings, may_insist }) {
  const close = () => ((followed = null), showGuide(null));
  const next = state === "failed" ? ["Try again", task] : task === "enroll" && ["Test it", "test"];
  return [
    h(".count", h("strong", state === "done" ? "✓" : "!")),
    h("p.say", { "aria-live": "assertive" }, say),
    warnings.map((words) => h("p.notice", words)),
    h(".actions",
      button("Close", close, next ? "quiet" : "main"),
      may_insist && button("It is empty: record anyway", () => startGuide(task, room, name, true), "quiet"),
      next && button(next[0], () => startGuide(next[1], room, name), "main")),
  ];
}

/** For someone who is turned away from the screen, or out of the room. */
function chime() {
  if (!sound) return;
  const [tone, volume] = [new OscillatorNode(sound, { frequency: 660 }), new GainNode(sound, { gain: 0.15 })];
  volume.gain.setTargetAtTime(0, sound.currentTime, 0.1);
  tone.connect(volume).connect(sound.destination);
  tone.start();
  tone.stop(sound.currentTime + 0.6);
}
