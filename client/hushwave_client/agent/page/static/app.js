// Which tab is shown, and keeping it fresh. What has not been heard lately is not shown at all.

import { changes, Feed } from "./agent.js";
import "./clicks.js";
import { h, hint, show } from "./dom.js";
import { endingGrant } from "./grants.js";
import { showGuide, unreadOutcome } from "./guide.js";
import { health } from "./health.js";
import { now } from "./now.js";
import { privacy } from "./privacy.js";
import { setup } from "./setup.js";
import { visits, visitsRoute } from "./visits.js";

const TABS = { now, visits, setup, privacy, health };
const FEEDS = {
  now: new Feed(() => "now", 0.4, 4),
  visits: new Feed(visitsRoute, 3, 15),
  setup: new Feed(() => "setup", 2, 15),
  privacy: new Feed(() => "privacy", 5, 20),
  health: new Feed(() => "health", 2, 10),
};
const TICK_MILLISECONDS = 200;
let looking = Date.now();

const tab = () => (Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "now");
const needed = () => [...new Set([FEEDS.now, FEEDS[tab()]])];
const missing = () => needed().find((feed) => !feed.current);

/** A tab that is out of date is hidden and not removed, so that what was typed in it outlasts a hiccup. */
function draw() {
  const [home, facts, lost] = [FEEDS.now.facts, FEEDS[tab()].facts, missing()];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab()}` ? "page" : null;
  document.title = `${document.querySelector("nav [aria-current]").textContent} · Hushwave`;
  show(
    document.querySelector("main"),
    FEEDS.now.current && [notices(home), home.ending.map(endingGrant), unreadOutcome(home.guide)],
    lost && absence(lost),
    home && facts && h(`.${tab()}`, { hidden: Boolean(lost) }, TABS[tab()](facts, home)),
  );
  showGuide(home, FEEDS.now.current);
}

function notices({ trouble, restored, switches, link, link_state: linkState }) {
  return [
    trouble,
    restored || (switches.paused && "Sharing is paused. Providers and Home Assistant are told nothing."),
    switches.guest && "Guest mode is on. Visits teach nothing.",
    linkState === "revoked" && link,
  ].map((words) => words && h("p.notice", { role: "status", key: words }, words));
}

function absence({ refusal, lifetime }) {
  if (refusal) return h("p.notice", { role: "status" }, refusal);
  if (Date.now() - looking < 1000 * lifetime) return hint("One moment…");
  return h(
    "section.lost.card",
    { role: "status" },
    h("h1", "No contact with Hushwave"),
    h("p", "What is going on at home is not known just now. This page keeps trying."),
    hint("Check that this device is on the home's network, and that the machine that runs Hushwave is on."),
  );
}

const load = (feed) => feed.load().then(draw);

function tick() {
  if (document.hidden) return;
  needed().filter((feed) => feed.due).forEach(load);
  if (missing()) draw();
}

function lookAgain() {
  looking = Date.now();
  draw();
  needed().forEach(load);
}

changes.addEventListener("change", () => needed().forEach(load));
document.addEventListener("visibilitychange", lookAgain);
addEventListener("hashchange", () => {
  if (tab() !== "now") FEEDS[tab()].expire();
  scrollTo(0, 0);
  lookAgain();
});
setInterval(tick, TICK_MILLISECONDS);
lookAgain();
