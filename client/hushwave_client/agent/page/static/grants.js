// What each provider may ask, and approving what one asks for.

import { act } from "./agent.js";
import { answer, cancel, confirmed, pose, toast } from "./dialogs.js";
import { actions, button, card, check, count, field, form, h, hint, submit, two } from "./dom.js";

const FIRST_DAYS = 90;
const FIRST_PER_DAY = 100;
/** What a provider may do, what that means, and whether it is ticked to begin with. */
const TERMS = {
  verify: () => ["Check whether one resident is there", "It names the person, and hears yes or no.", true],
  identify: () => ["Ask who is there", "It hears which of the chosen residents is in which room at that moment.", true],
  watch: ({ watch_seconds: seconds }) => [
    "Follow comings and goings",
    `It hears who is there every ${seconds === 1 ? "second" : `${seconds} seconds`}, all day, and so learns your routine. The daily limit does not stop that.`,
  ],
  features: () => ["Get numbers that recognise a resident", "A kind of fingerprint, once for each visit. It can keep them for good."],
  names: () => ["See residents' names", "Without this it sees only a made-up code for each."],
  occupancy: () => ["Learn when a room is empty", "And when a guest or any other person is in it. That shows when nobody is home."],
  plain: () => ["Let the operator read the answers", "The federation's operator could then read them all, and ask in this provider's name."],
};

const date = (seconds) => new Date(1000 * seconds).toLocaleDateString(undefined, { dateStyle: "medium" });
const terms = (grant) => Object.keys(grant.allows).map((word) => [word, ...TERMS[word](grant)]);
const termList = (grant) => h("ul.terms", terms(grant).map(([, title]) => h("li", title)));

export function providers({ grants, held, member }, home) {
  const lookUp = async (data) => {
    const offer = await act("look_up", { code: data.get("code") });
    if (offer) approve(offer, home.residents.map(({ name }) => name));
    return offer;
  };
  const pairing = () => form(lookUp, field("Pairing code", { name: "code", required: true, placeholder: "From the provider" }), submit("See what it asks"));
  const cutOff = home.link_state === "revoked";
  return card(
    "Providers",
    hint("A provider is a service, such as a lock or a care service, that asks your home who is there.", !member && " It can reach only a home that has joined a federation."),
    grants.length + held.length === 0 && h("p", "No provider may ask anything."),
    h("ul.list", grants.map((each) => grant(each, statusOf(each, cutOff))), held.map((each) => grant(each, onHold(each)))),
    member && !cutOff && pairing(),
  );
}

const renewal = ({ provider, days }) =>
  button("Renew", () => confirmed(`Renew ${provider}?`, `It may ask as before, for ${count(days, "day")} from now.`, "Renew", () => act("renew", { provider })));

export const endingGrant = (given) =>
  h(".notice.spread", { key: given.provider }, h("p", `The grant of ${given.provider} ends on ${date(given.expires)}.`), renewal(given));

/** For a grant that allows nothing just now: a word for that, why, and any way out. */
function statusOf(given, cutOff) {
  const { expired, in_force: inForce, expires } = given;
  if (expired) return ["Expired", `It expired on ${date(expires)}, and gets no answers.`, renewal(given)];
  if (!inForce) return ["Not in force", "This machine's clock is behind the day of the grant, so it gets no answers."];
  return cutOff ? ["Cut off", "It gets no answers, because this home is revoked."] : [];
}

const onHold = ({ provider }) => [
  "On hold",
  "It came back with a restore, and gets no answers. Keep it only if you had not revoked it.",
  button("Keep", () => act("reinstate", { provider })),
];

function grant(given, [state, why, remedy]) {
  const { provider, purpose, residents, per_day: perDay, expires } = given;
  const revoke = () =>
    confirmed(`Revoke ${provider}?`, "It gets no more answers. Allowing it again takes a new code from it.", "Revoke", () => act("revoke", { provider }));
  const takeOut = (name) => {
    const words = residents.length > 1 ? `${provider} will hear no more of ${name}.` : `Nobody else is in it, so the grant of ${provider} ends.`;
    confirmed(`Take ${name} out?`, `${words} Undoing that takes a new code from the provider.`, "Take out", () => act("revoke", { provider, name }));
  };
  const chip = (name) =>
    h("span.chip", { key: name }, h("bdi", name), h("button", { type: "button", "aria-label": `Take ${name} out`, onclick: () => takeOut(name) }, "×"));
  return h(
    "li.grant",
    { key: provider },
    h(".spread", two(provider, purpose && `“${purpose}”`), state && h("span.state.failed", state), button("Revoke", revoke, "danger")),
    why && h("p.notice", why),
    hint(state ? "It was allowed to:" : "It may:"),
    termList(given),
    hint(`Up to ${count(perDay, "question")} a day${given.allows.watch ? ", and following counts as one" : ""}. Until ${date(expires)}, about${residents.length ? ":" : " no resident."}`),
    residents.length > 0 && h(".chips", residents.map(chip)),
    remedy && actions(remedy),
  );
}

function approve(offer, names) {
  const { provider, code, replaces } = offer;
  const number = (label, name, first) => field(label, { name, type: "number", min: 1, max: offer[name], value: Math.min(first, offer[name]), required: true });
  const boxes = (legend, rows) => rows.length > 0 && h("fieldset", h("legend", legend), rows);
  const allow = ([value, title, meaning, checked]) => check({ name: "allows", value, checked }, title, meaning);
  const send = async (data) => {
    const without = Object.keys(offer.allows).filter((word) => !data.getAll("allows").includes(word));
    const limits = { days: Number(data.get("days")), per_day: Number(data.get("per_day")) };
    const done = await act("grant", { code, names: data.getAll("names"), without, ...limits, replacing: Boolean(replaces) });
    if (done) toast(`${provider} may now ask. You can revoke that at any time.`);
    return done;
  };
  pose(
    `${provider} asks`,
    hint("The federation's operator vouches for that name.", offer.purpose && ` In its own words: “${offer.purpose}”`),
    replaces && earlier(replaces),
    answer(
      send,
      boxes("About whom", names.map((value) => check({ name: "names", value }, value))),
      offer.allows.occupancy && hint(`With no resident ${names.length ? "chosen" : "enrolled"}, you can still let it learn when a room is empty. It then hears only “someone” or “nobody”.`),
      boxes("It may", terms(offer).filter(([, , , usual]) => usual).map(allow)),
      boxes("It also asks for these, which give more away", terms(offer).filter(([, , , usual]) => !usual).map(allow)),
      number("Questions a day", "per_day", FIRST_PER_DAY),
      number("Days", "days", FIRST_DAYS),
      hint(`It asks for ${count(offer.per_day, "question")} a day, for ${count(offer.days, "day")}. The more it may ask, the better it knows your routine. With less than it asks for, its service may not work fully.`),
      actions(cancel(), submit(replaces ? "Replace the grant" : "Grant")),
    ),
  );
}

const earlier = (given) =>
  h(
    ".notice",
    h("p", h("strong", `${given.provider} has a grant already, which this one would replace.`), ` That one is about ${new Intl.ListFormat("en").format(given.residents) || "no resident"}, until ${date(given.expires)}:`),
    termList(given),
    !given.same_keys && h("p", h("strong", "This code comes from a new holder of that name. Check with the provider first.")),
  );
