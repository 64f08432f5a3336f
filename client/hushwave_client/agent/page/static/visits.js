// How good names are in each room, and the visits that show it.

import { changed } from "./agent.js";
import { actions, avatar, button, card, count, h, hint, percent, row, two } from "./dom.js";
import { visitRow } from "./visit.js";

const PAGE = 20;
const FILTERS = { all: "All", unlabelled: "Not labelled", labelled: "Labelled" };
const TRENDS = {
  better: "The last week was better than those before.",
  worse: "The last week was worse than those before.",
  steady: "The last week was much like those before.",
};
const OUTCOMES = { named: "named rightly", wrong: "named wrongly", unknown: "not named" };
const wanted = { only: "all", most: PAGE };

export const visitsRoute = () => `visits?${new URLSearchParams(wanted)}`;

export function visits(facts, home) {
  const residentsOf = (name) => home.rooms.find(({ room }) => room === name)?.residents ?? [];
  const scored = facts.scorecards.filter(({ room }) => residentsOf(room).length > 0);
  const want = (change) => (Object.assign(wanted, change), changed());
  const filter = ([only, words]) =>
    h("button", { key: only, type: "button", "aria-pressed": String(only === wanted.only), onclick: () => want({ only, most: PAGE }) }, words);
  return [
    h(
      ".stack",
      scored.map(scorecard),
      !scored.length && card("How good are names?", hint("Once ", h("a", { href: "#setup" }, "residents are enrolled"), ", the home measures itself here.")),
    ),
    card(
      "Visits",
      hint("A label says whose a visit was. Labelled visits are kept, and teach the home. Others go after a day."),
      h(".filters", { role: "group", "aria-label": "Show" }, Object.entries(FILTERS).map(filter)),
      h("ul.list.visits", facts.visits.map((visit) => visitRow(visit, residentsOf(visit.room), home.rooms.length > 1 && visit.room))),
      !facts.visits.length && h("p", "There are none."),
      facts.more && actions(button("Show more", () => want({ most: wanted.most + PAGE }))),
    ),
  ];
}

function scorecard({ room, overall, residents, others, others_named: othersNamed, days }) {
  const { visits: total, verdict, advice, grade, trend, interval, closest } = overall;
  const figure = ([key, words]) => h(`li.${key}`, h("span", h("strong", overall[key]), ` (${percent(overall[key] / total)})`), words);
  return h(
    `section.card.scorecard.${grade}`,
    { key: room, "aria-label": `Names in ${room}` },
    h("h2", `Names in ${room}`),
    h("p.grade", verdict),
    total > 0 && [
      bar(overall),
      h("ul.figures", Object.entries(OUTCOMES).map(figure)),
      hint(
        `Of ${count(total, "labelled visit")} in ${days} days, each judged before it was learned. `,
        `The true share named rightly is likely between ${interval.map(percent).join(" and ")}. `,
        Object.keys(residents).length > 1 && `The best guess was right for ${closest} of ${total}. `,
        TRENDS[trend],
      ),
    ],
    others > 0 && hint(`Of ${count(others, "visit")} by other people, ${othersNamed || "none"} got a resident's name.`),
    advice && h("p.tip", h("strong", "What to try"), advice),
    total > 0 && h("ul.list", Object.entries(residents).map(residentLine)),
  );
}

function residentLine([name, figures]) {
  const { visits: total, named, wrong, unknown, trend } = figures;
  const counts = [`${named} of ${total} named rightly`, wrong > 0 && `, ${wrong} wrongly`, unknown > 0 && `, ${unknown} not named`];
  const line = two(name, total ? [counts, trend && trend !== "steady" && `. Getting ${trend}`] : "No labelled visits yet");
  if (total) line.append(bar(figures));
  return row(name, avatar(name), line);
}

/** The counts stand beside it in words. */
function bar(figures) {
  const paint = (node) => Object.keys(OUTCOMES).forEach((key) => node.style.setProperty(`--${key}`, `${(100 * figures[key]) / figures.visits}%`));
  return h(".bar", { "aria-hidden": "true", "data-painted": true, paint });
}
