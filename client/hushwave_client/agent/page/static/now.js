// Who is where.

import { actions, ago, avatar, button, card, h, hint, percent, spot, two } from "./dom.js";
import { startGuide } from "./guide.js";
import { residentRow } from "./resident.js";
import { visitRow } from "./visit.js";
import { waterfall } from "./waterfall.js";

const SHOWN_VISITS = 4;
const WORDS = { unknown: "Someone", nobody: "Nobody", no_signal: "No signal" };
const SIGNS = { unknown: "?", nobody: "", no_signal: "!" };

export function now(home) {
  if (!home.rooms.length) {
    return h(
      "section.card.welcome",
      spot(),
      h("h1", "Welcome home"),
      h("p", "Hushwave tells whether someone is in a room, and who, from the way they bend radio waves. The signal stays here."),
      h("a.main", { href: "#setup" }, "Set up the first room"),
    );
  }
  const where = ({ room, here, ago: seconds }) => (room ? `${room}, ${here ? "now" : ago(seconds)}` : "Not seen lately");
  return [
    h(".stack", home.rooms.map(roomCard)),
    home.residents.length > 0 && card("Residents", h("ul.list", home.residents.map((each) => residentRow(each, where(each), home)))),
  ];
}

function roomCard(room) {
  const { verdict, name, residents } = room;
  return h(
    `section.card.room.${verdict}`,
    { key: room.room, "aria-label": room.room },
    h(".spread", h("h2", room.room), verdict !== "no_signal" && h("span.state.connected", "Live")),
    h(
      ".verdict",
      name ? avatar(name) : h(".avatar", { "aria-hidden": "true" }, SIGNS[verdict]),
      h(".two", h("strong", { role: "status" }, name ?? (room.stranger ? "Someone unknown" : WORDS[verdict])), h("span", detail(room))),
    ),
    !name && room.probable && residents.length > 1 && guess(...room.probable),
    verdict !== "no_signal" && waterfall(room.picture),
    room.receivers.map(({ trouble }) => trouble && trouble !== room.trouble && h("p.notice", `One of this room's radios is out. ${trouble}`)),
    !residents.length && hint(h("a", { href: "#setup" }, room.source ? "Enroll residents" : "Choose a radio"), room.source && " to see their names here."),
    verdict !== "no_signal" && room.another_day.map((who) => anotherDay(room.room, who)),
    room.visits.length > 0 && [
      h(".spread.latest", { key: "latest" }, h("h3", "Latest visits"), h("a", { href: "#visits" }, "All visits")),
      h("ul.list.visits", room.visits.slice(0, SHOWN_VISITS).map((visit) => visitRow(visit, residents))),
    ],
  );
}

function detail(room) {
  if (room.trouble) return room.trouble;
  if (room.verdict === "no_signal") return "Whether anyone is here is not known.";
  if (room.occupied) return room.motion ? "Here now, moving" : "Here now";
  const last = room.visits.find((visit) => visit.name);
  return last ? `Last here: ${last.name}, ${ago(last.ago)}` : "The room is empty.";
}

/** Among residents only, so it never reads as certain. */
const guess = (name, chance) =>
  h(
    ".guess",
    two(
      `${chance < 0.5 ? "Perhaps" : "Probably"} ${name}, ${percent(Math.min(chance, 0.99))}`,
      "A guess, supposing that it is a resident. Providers are never told it.",
    ),
  );

const anotherDay = (room, name) =>
  h(
    ".tip",
    { key: name },
    h("p", `${name} was enrolled on one day only. A few passes today will make names better.`),
    actions(button("Add passes", () => startGuide("enroll", room, name))),
  );
