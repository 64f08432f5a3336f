// Joining a federation, and what its training costs.

import { act } from "./agent.js";
import { answer, cancel, confirmed, pose } from "./dialogs.js";
import { actions, avatar, button, card, check, count, field, fold, form, h, hint, linkCard, percent, row, submit, toggle, two } from "./dom.js";

const FIRST_VISITS = 10;
const MOST_VISITS = 40;
const SHARING_HEALTH = [
  "Tell the operator when something is broken",
  "How many rooms have no signal, how far this clock is off, and how many grants are on hold. Nothing about who is home.",
];

export function federation({ member, policy }, { link, link_state: state }) {
  const leave = () =>
    confirmed("Leave the federation?", "All grants end, and coming back takes a new invite. Residents are recognised as before.", "Leave", () => act("leave"));
  const open = async (data) => {
    const invite = data.get("invite");
    const terms = await act("open_invite", { invite });
    if (terms) explain(invite, terms, policy);
  };
  return linkCard(
    "Federation",
    state,
    h("p", link),
    member
      ? [h("ul.list", toggle(...SHARING_HEALTH, policy.share_health, (on) => act("set_privacy", { share_health: on }))), button("Leave", leave, "danger")]
      : [
          hint("A federation is a group of homes, run by an operator who invites you. You need one only for providers, or to train a shared model. Everything else works without."),
          form(open, field("Invite", { name: "invite", required: true, autocapitalize: "off", spellcheck: "false" }), submit("See what joining means")),
        ],
  );
}

function explain(invite, { name, hosts }, policy) {
  const part = (title, ...words) => [h("dt", title), words.map((each) => h("dd", each))];
  const join = async (data) => {
    const changes = ["train", "share_health"].filter((key) => data.has(key) !== policy[key]).map((key) => [key, data.has(key)]);
    return (!changes.length || (await act("set_privacy", Object.fromEntries(changes)))) && act("join", { invite });
  };
  pose(
    "Join this federation?",
    h(
      "dl",
      part("Who runs it", `Whoever runs ${hosts.join(" and ")}, who will know this home as “${name}”. Hushwave cannot tell who that is, so join only if you know who sent the invite.`),
      part(
        "What leaves",
        "The operator sees your internet address, when the home is online or paused, its kind of radio and number of rooms, and which providers ask it and when.",
        "Training sends changes to a shared model, blurred with noise and readable only when added to other homes'. The signal never leaves. Names and who is home go only to providers that you allow.",
      ),
      part(
        "What it costs for good",
        "What training has put into a shared model cannot be taken out again, even if you leave or forget someone. A fixed allowance limits what it can show of any one recording, and once used it never comes back. It does not hide that a person lives here.",
      ),
      part("What it gives", "Providers can ask your home, if you allow each one. You get the shared model, which the home uses only if it does no worse here. It may not make names better."),
    ),
    answer(
      join,
      check({ name: "train", checked: policy.train }, "Take part in training", "Without this you still get providers and the shared model."),
      check({ name: "share_health", checked: policy.share_health }, ...SHARING_HEALTH),
      actions(cancel(), submit("Join")),
    ),
  );
}

export function training({ policy: { train, train_visits: visits, train_unaccounted: unlimited, resting, restored, epsilon, delta }, budget }) {
  const line = ({ resident, recordings, most }) => {
    const words = two(resident, `${count(recordings, "recording")}, ${most ? `up to ${percent(most)} of the allowance used` : "none used"}`);
    words.append(h("progress", { value: most, "aria-label": `Allowance used for ${resident}` }));
    return row(resident, avatar(resident), words);
  };
  const ofVisits = visits ? `Up to ${count(visits, "labelled visit")} of each resident.` : "Off: only enrollment passes are used.";
  return card(
    "Shared training",
    h(
      "ul.list",
      toggle("Take part in training", "The home gets the shared model either way.", train, (on) => act("set_privacy", { train: on })),
      train && toggle("Train on labelled visits too", ofVisits, visits > 0, (on) => (on ? offerVisits() : act("set_privacy", { train_visits: 0 }))),
    ),
    train && resting.map((why) => h("p.notice", `No training for now: ${why}.`)),
    unlimited && h("p.notice", "This home's settings also allow training that adds no noise and has no allowance."),
    restored && h("p.notice", "This home was restored or copied, so older recordings count as used up. They still recognise residents."),
    fold(
      "What it has cost",
      hint(`Each recording has a lifetime allowance that limits what training can show of it. One that is used up is left out. In technical terms, ε = ${epsilon} and δ = ${delta}.`),
      h("ul.list", { key: "budget" }, budget.map(line)),
    ),
  );
}

function offerVisits() {
  pose(
    "Train on labelled visits too?",
    h("p", "Visits that you confirm from now on, or that a phone or a lock labels, would join shared training. Visits from many days are what teach a model most."),
    h("p", "Each has an allowance of its own, so every visit adds to what a shared model can show of that person. That cannot be taken back, and a wrong label would put a guest's visit in."),
    answer(
      (data) => act("set_privacy", { train_visits: Number(data.get("visits")) }),
      field("Most visits of each resident, ever", { name: "visits", type: "number", min: 1, max: MOST_VISITS, value: FIRST_VISITS, required: true }),
      actions(cancel(), submit("Allow")),
    ),
  );
}
