// The doctor's findings, problems first.

import { card, count, h, hint, row, two } from "./dom.js";

const TITLES = {
  rate: "Signal rate",
  damage: "Damaged signal",
  loss: "Missing signal",
  match: "Same radio as enrolled",
  rp_filter: "Network filter",
  coordinator: "Federation",
  store: "Stored data",
};

export function health({ findings }, home) {
  const silent = home.rooms.filter((room) => room.verdict === "no_signal");
  const known = findings.filter(({ room, ok }) => !(ok && silent.some((each) => each.room === room)));
  const unreported = silent.filter((each) => !known.some(({ room }) => room === each.room));
  const problems = [
    ...unreported.map(({ room, trouble }) => ({ check: "radio", room, message: trouble || "No signal arrives." })),
    ...known.filter((finding) => !finding.ok),
  ];
  const places = [...new Set(known.map((finding) => finding.room))];
  return [
    h(
      "section.card.wide",
      h("h1", { "aria-live": "polite" }, problems.length ? count(problems.length, "problem") : "All is well"),
      problems.length ? h("ul.list", problems.map(line)) : hint("Checked every few seconds while you look."),
    ),
    places.map((room) => {
      const fine = known.filter((finding) => finding.ok && finding.room === room);
      return fine.length > 0 && card(room ?? "This machine", h("ul.list", fine.map(line)));
    }),
  ];
}

function line({ check, ok, message, remedy = "", room }) {
  const what = TITLES[check] ?? check[0].toUpperCase() + check.slice(1);
  const title = ok || !room ? what : `${room}: ${what}`;
  return row(title, h(ok ? ".sign" : ".sign.bad", { "aria-hidden": "true" }, ok ? "✓" : "!"), two(title, `${message} ${remedy}`));
}
