// One visit: what is known of it, and saying whose it was.

import { act } from "./agent.js";
import { cancel, choice, confirmed, pose, toast } from "./dialogs.js";
import { actions, ago, avatar, button, h, hint, lasting, nameless, percent, row, two } from "./dom.js";

const LABELS = {
  enrolled: () => "enrollment pass",
  confirmed: () => "confirmed",
  arrival: (person) => `${person}'s phone came home then`,
  lock: (person) => `${person}'s door code was used then`,
  refreshed: () => "the home was sure",
};

export function visitRow(visit, residents, place) {
  const { id, name, labelled_by: source } = visit;
  const title = name ?? (source === "confirmed" ? "Not a resident" : "Someone");
  const when = [place, visit.here ? "here now" : `${ago(visit.ago)}, for ${lasting(visit.seconds)}`];
  const open = () => review(visit, residents);
  return row(
    id,
    name ? avatar(name) : nameless(),
    two(title, sentence(when), sentence(remarks(visit, residents))),
    residents.length > 0 && (name || source || !visit.here) && button(name || source || !visit.can_label ? "Review" : "Who was it?", open),
  );
}

function sentence(parts) {
  const words = parts.filter(Boolean).join(", ");
  return words && words[0].toUpperCase() + words.slice(1);
}

function remarks({ name, called, person, best, probability, learned, here, labelled_by: source }, residents) {
  if (!source) return [!name && !here && residents.length > 1 && probability >= 0.5 && best && `if a resident, probably ${best}, ${percent(Math.min(probability, 0.99))}`];
  return [
    LABELS[source](person),
    source !== "enrolled" && called && called !== person && `the home said ${called}`,
    source !== "enrolled" && person && (learned ? "learned" : "not learned yet"),
  ];
}

function review(visit, residents) {
  const { room, id, here, can_label: canLabel } = visit;
  const remove = () =>
    confirmed("Remove this visit?", "It goes for good, with all that was learned because of it.", "Remove", async () => {
      if (await act("remove_visit", { room, visit: id })) toast("Removed, with all that was learned because of it.");
    });
  const when = new Date(1000 * visit.time).toLocaleString(undefined, { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
  pose(
    "Who was it?",
    hint(`${room}, ${when}. `, canLabel ? "The home learns from your answer, so name someone only if they were alone." : "Too little was kept of it to learn from."),
    canLabel && residents.map((name) => choice(name, () => label(visit, name))),
    (canLabel || visit.name) && choice("Not a resident", () => label(visit, null), nameless()),
    actions(!here && button("Remove the visit", remove, "danger"), cancel()),
  );
}

async function label({ room, id }, name) {
  const done = await act("label", { room, visit: id, name });
  if (!done) return;
  if (!name) toast("Noted as no resident's. All that was learned because of it is taken back.");
  else toast(done.learned ? `Learned that this was ${name}.` : `Noted as ${name}'s. It is learned once another visit bears it out.`);
}
