// The doctor's findings, problems first.

import { changes } from "./agent.js";
import { button, card, count, h, prose, row, two } from "./dom.js";

export function health({ findings }) {
  const problems = findings.filter((finding) => !finding.ok);
  const places = [...new Set(findings.map((finding) => finding.room))];
  const again = button("Check again", () => changes.dispatchEvent(new Event("change")));
  return [
    h(
      "section.card.wide",
      h(".spread", h("h1", problems.length ? count(problems.length, "problem") : "All is well"), again),
      problems.length > 0 && h("ul.list", problems.map(line)),
    ),
    places.map((room) => {
      const fine = findings.filter((finding) => finding.ok && finding.room === room);
      return fine.length > 0 && card(room ?? "This machine", h("ul.list", fine.map(line)));
    }),
  ];
}

function line({ check, ok, message, remedy, room }) {
  const title = ok || !room ? check[0].toUpperCase() + check.slice(1) : `${room}: ${check}`;
  return row(title, h(ok ? ".sign" : ".sign.bad", ok ? "✓" : "!"), two(title, prose(`${message} ${remedy}`)));
}
