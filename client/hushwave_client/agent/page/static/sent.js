// The audit log as a household reads it: first what told of people, and last what only kept connections going.

import { ago, card, count, fold, h, hint, row, two } from "./dom.js";

/** What each kind of message means. A kind that is in neither table is shown first, under its own name. */
const MEANINGS = [
  ["Who was there", "answer", ["identify answer", "verify answer", "watch answer", "watch update"]],
  ["Numbers that recognise a resident", "answer", ["features answer"]],
  ["Which residents a grant covers", "answer", ["list grants answer"]],
  ["Who was where, and when", "update", ["MQTT presence", "MQTT visit", "MQTT unknown person"]],
  ["Guesses at who was there", "update", ["MQTT best guess"]],
  ["Questions about whose a visit was", "question", ["MQTT question"]],
  ["Names of rooms and residents", "update", ["MQTT discovery"]],
  ["Scrambled changes to the shared model", "update", ["masked update"]],
];
const UPKEEP = [
  ["Joining, staying a member and leaving", "message", ["certificate request", "certificate renewal", "notice of leaving"]],
  ["That the home is online", "message", ["hello", "heartbeat", "connection check", "MQTT connection", "MQTT availability"]],
  ["Which providers may ask, and readiness to train", "message", ["home state", "standing", "pairing code"]],
  ["Signing in, and asking about its people and accounts", "message", ["Home Assistant request"]],
  ["Whether radios, clock and grants are in order", "message", ["health"]],
  ["Refusals to answer", "message", ["denial"]],
  ["That a provider may start watching", "message", ["watch confirmation"]],
  ["Requests to delete names", "message", ["MQTT removal"]],
  [
    "Arranging training with other homes",
    "message",
    ["round", "round keys", "sealed key shares", "survivor signature", "unmasking shares", "round refusal", "copy of the shared model"],
  ],
];

export function sent({ left, days }) {
  const known = [...MEANINGS, ...UPKEEP].flatMap(([, , kinds]) => kinds);
  const others = [...new Set(left.map(({ kind }) => kind))].filter((kind) => !known.includes(kind));
  const telling = lines(left, [...others.map((kind) => [kind, "message", [kind]]), ...MEANINGS]);
  const upkeep = lines(left, UPKEEP);
  return card(
    `All that left in ${days} days`,
    telling.length ? h("ul.list.sent", telling) : h("p", upkeep.length ? "Nothing about people has left the home." : "Nothing has left the home."),
    upkeep.length > 0 && fold("Messages that tell nothing of who was home", h("ul.list", upkeep)),
    hint("The signal itself never leaves. ", h("a", { href: "api/export", download: "hushwave-privacy.json" }, "Download the full log")),
  );
}

const lines = (left, meanings) =>
  meanings.flatMap(([title, unit, kinds]) => {
    const entries = left.filter(({ kind }) => kinds.includes(kind));
    return [...new Set(entries.map(({ to }) => to))].map((to) => {
      const theirs = entries.filter((entry) => entry.to === to);
      const messages = theirs.reduce((sum, entry) => sum + entry.messages, 0);
      return row(`${title} ${to}`, two(title, `${count(messages, unit)} to ${to}, last ${ago(Math.min(...theirs.map((entry) => entry.ago)))}`));
    });
  });
