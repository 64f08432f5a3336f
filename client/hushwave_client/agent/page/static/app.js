// Which tab is shown, and keeping it fresh.

import { ask, changes } from "./agent.js";
import { h, prose, show } from "./dom.js";
import { showGuide } from "./guide.js";
import { health } from "./health.js";
import { now } from "./now.js";
import { privacy } from "./privacy.js";
import { setup } from "./setup.js";

const TABS = { now, setup, privacy, health };
const SECONDS = { now: 0.3, setup: 2, privacy: 5, health: 600 };
const views = {};
let trouble = "";
let asked = -Infinity;

const tab = () => (Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "now");

function draw() {
  const home = views.now;
  const notices = [
    trouble,
    home?.trouble,
    home?.restored || (home?.switches.paused && "Sharing is paused. Providers and Home Assistant are told nothing."),
    home?.switches.guest && "Guest mode is on. Visits teach nothing.",
  ];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab()}` ? "page" : null;
  show(
    document.querySelector("main"),
    notices.map((words) => words && h("p.notice", { role: "status" }, prose(words))),
    home && (views[tab()] ? h(`.${tab()}`, TABS[tab()](views[tab()], home)) : h("p.hint", "One moment…")),
  );
  showGuide(home?.guide);
}

/** An agent that is lost shows no old name, and a tab's own trouble leaves the others alone. */
async function load(name) {
  try {
    views[name] = await ask(name);
    if (name === tab()) trouble = "";
  } catch (error) {
    delete views[name];
    trouble = error.message;
  }
  draw();
}

async function poll() {
  if (!document.hidden) {
    if (tab() !== "now" && performance.now() - asked > 1000 * SECONDS[tab()]) {
      asked = performance.now();
      load(tab());
    }
    await load("now");
  }
  if (!views.now) asked = -Infinity;
  setTimeout(poll, views.now ? 1000 * SECONDS.now : 2000);
}

const refresh = () => new Set(["now", tab()]).forEach(load);
changes.addEventListener("change", refresh);
addEventListener("hashchange", () => {
  if (tab() !== "now") delete views[tab()];
  scrollTo(0, 0);
  draw();
  refresh();
});
poll();
