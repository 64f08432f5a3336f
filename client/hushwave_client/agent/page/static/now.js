// Who is where.

import { act, dismiss, pose, toast } from "./agent.js";
import { ago, avatar, button, card, h, hint, row, two } from "./dom.js";
import { waterfall } from "./waterfall.js";

const SHOWN_VISITS = 4;
const WORDS = { unknown: "Someone", nobody: "Nobody", no_signal: "No signal" };
const SIGNS = { unknown: "?", nobody: "", no_signal: "!" };

export function now(home) {
  if (!home.rooms.length) {
    return h(
      "section.card.welcome",
      document.getElementById("spot").content.cloneNode(true),
      h("h1", "Welcome home"),
      h("p", "Hushwave tells whether someone is in a room, and who, from the way they bend radio waves. The signal stays here."),
      h("a.main", { href: "#setup" }, "Set up the first room"),
    );
  }
  return [h(".stack", home.rooms.map(roomCard)), home.residents.length > 0 && residents(home.residents)];
}

function roomCard(room) {
  const ready = room.residents.length > 0;
  const { verdict, name } = room;
  return h(
    `section.card.room.${verdict}`,
    { key: room.room, "aria-label": room.room },
    h(".spread", h("h2", room.room), verdict !== "no_signal" && h("span.live", "Live")),
    h(
      ".verdict",
      name ? avatar(name) : h(".avatar", { "aria-hidden": "true" }, SIGNS[verdict]),
      h(".two", h("strong", { role: "status" }, name ?? (room.stranger ? "Someone unknown" : WORDS[verdict])), h("span", detail(room))),
    ),
    waterfall(room.picture),
    room.receivers.slice(1).map(({ trouble }) => trouble && h("p.notice", `Another of this room's radios is out. ${trouble}`)),
    !ready && h("p.hint", h("a", { href: "#setup" }, room.source ? "Enroll residents" : "Choose a radio"), room.source && " to see their names here."),
    ready &&
      room.visits.slice(0, SHOWN_VISITS).filter((visit) => !visit.name && !visit.corrected).length === SHOWN_VISITS &&
      h("p.notice", "None of the latest visits was recognised. If they were residents, confirm them below, or enroll once more."),
    room.visits.length > 0 && [h("h3", "Latest visits"), visits(room, 0, SHOWN_VISITS)],
    room.visits.length > SHOWN_VISITS && h("details", h("summary", "Earlier visits"), visits(room, SHOWN_VISITS)),
  );
}

function detail(room) {
  if (room.trouble) return room.trouble;
  const last = room.visits.find((visit) => visit.name);
  if (room.occupied) return room.motion ? "Here now, moving" : "Here now";
  if (!room.residents.length) return "The room is empty.";
  return last ? `Last identified: ${last.name}, ${ago(last.ago)}` : "Nobody has been identified yet.";
}

function visits(room, from, to) {
  const line = (visit) => {
    const facts = [
      visit.here ? "here now" : ago(visit.ago),
      visit.corrected && (visit.name ? "confirmed" : "taken back"),
      visit.learned && "learned",
    ];
    return row(
      visit.id,
      two(visit.name ?? (room.residents.length ? "Unknown" : "Someone"), facts.filter(Boolean).join(" · ")),
      h(
        ".actions",
        visit.claimable && !(visit.corrected && visit.name) && button("That was me", () => claim(room, visit)),
        visit.name && button("Not me", () => correct(room, visit, null)),
      ),
    );
  };
  return h("ul.list.visits", room.visits.slice(from, to).map(line));
}

function claim(room, visit) {
  const choice = (name) => button([avatar(name), name], () => (dismiss(), correct(room, visit, name)), "choice");
  pose(
    "Who was it?",
    hint("The home will learn from this visit. Say so only if you were at the spot alone."),
    room.residents.map(choice),
    h(".actions", button("Cancel", dismiss)),
  );
}

async function correct(room, visit, name) {
  if (await act("correct", { room: room.room, visit: visit.id, name })) {
    toast(name ? `Learned that this was ${name}.` : "Taken back, with anything that was learned from it.");
  }
}

function residents(people) {
  const where = ({ room, here, ago: seconds }) => (room ? `${room}, ${here ? "now" : ago(seconds)}` : "Not seen yet");
  return card("Residents", h("ul.list", people.map((each) => row(each.name, avatar(each.name), two(each.name, where(each))))));
}
