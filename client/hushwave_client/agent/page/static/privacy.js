// Who may ask what, what it has cost, and all that has left.

import { act, confirmed, dismiss, pose, toast } from "./agent.js";
import { ago, avatar, button, card, count, field, form, h, hint, percent, row, submit, two } from "./dom.js";

export const privacy = (facts, home) => [
  h(".stack", providers(facts, home), residents(facts), left(facts)),
  h(".stack", switches(home.switches), federation(facts.member, home.link), facts.ingress && editors()),
];

function switches(state) {
  const toggle = (name, title, detail) => {
    const onchange = (event) => act("switch", { [name]: event.target.checked });
    return row(name, h("label.spread", two(title, detail), h("input", { type: "checkbox", role: "switch", checked: state[name], onchange })));
  };
  return card(
    "Right now",
    h(
      "ul.list",
      toggle("paused", "Pause sharing", "No answers, no training, and nothing to Home Assistant."),
      toggle("guest", "Guest mode", "Visits teach nothing."),
    ),
  );
}

function providers({ grants, held, member }, home) {
  const lookUp = async (data) => {
    const offer = await act("look_up", { code: data.get("code") });
    if (offer) approve(offer, home.residents.map(({ name }) => name));
    return offer;
  };
  return card(
    "Providers",
    grants.length === 0 && h("p", "No provider may ask anything."),
    h("ul.list", grants.map((each) => grant(each)), held.map((each) => grant({ ...each, in_force: false }, onHold(each)))),
    member
      ? form(lookUp, field("Pairing code", { name: "code", required: true, placeholder: "From the provider" }), submit("See what it asks"))
      : hint("A provider, such as a lock or a care service, can reach only a home that has joined a federation."),
  );
}

const onHold = ({ provider }) => [
  h("p.notice", "This grant came back with a restore, and is on hold. Keep it only if you had not revoked it."),
  h(".actions", button("Keep", () => act("reinstate", { provider }))),
];

function grant({ provider, purpose, allows, residents: names, per_day: perDay, expires, in_force: inForce }, remark) {
  const until = new Date(1000 * expires).toLocaleDateString(undefined, { dateStyle: "medium" });
  const chip = (name) =>
    h("span.chip", h("bdi", name), h("button", { "aria-label": `Take ${name} out`, onclick: () => act("revoke", { provider, name }) }, "×"));
  return h(
    "li.grant",
    { key: provider },
    h(".spread", two(provider, purpose && `“${purpose}”`), button("Revoke", () => act("revoke", { provider }), "danger")),
    h("ul.terms", Object.values(allows).map((words) => h("li", `May ${inForce ? "" : "no longer "}${words}`))),
    hint(`May ask up to ${count(perDay, "time")} a day${allows.watch ? ", which does not limit the answers of a watch" : ""}. Until ${until}, about:`),
    h(".chips", names.map(chip)),
    remark,
  );
}

function approve(offer, names) {
  const box = (name, value, words, checked) => h("label.check", h("input", { type: "checkbox", name, value, checked }), h("bdi", words));
  const number = (label, name) => field(label, { name, type: "number", min: 1, max: offer[name], value: offer[name], required: true });
  const send = async (data) => {
    const order = {
      code: offer.code,
      names: data.getAll("names"),
      without: Object.keys(offer.allows).filter((word) => !data.getAll("allows").includes(word)),
      days: Number(data.get("days")),
      per_day: Number(data.get("per_day")),
    };
    if (await act("grant", order)) dismiss();
  };
  pose(
    `${offer.provider} asks`,
    hint("The registrar certifies that name.", offer.purpose && ` In its own words: “${offer.purpose}”`),
    form(
      send,
      h("fieldset", h("legend", "It may"), Object.entries(offer.allows).map(([word, words]) => box("allows", word, words, true))),
      h("fieldset", h("legend", "About"), names.map((name) => box("names", name, name, false))),
      number(offer.allows.watch ? "Times a day that it may ask (a whole watch counts as one)" : "Times a day", "per_day"),
      number("Days", "days"),
      h(".actions", button("Cancel", dismiss), submit("Grant")),
    ),
  );
}

function residents({ budget, words }) {
  const forget = (name) =>
    confirmed(`Forget ${name}?`, "Their enrollment, visits and grants are removed from this home for good.", "Forget", async () => {
      const done = await act("forget", { name });
      if (done) toast(done.said);
    });
  const line = ({ resident: name, recordings, most }) =>
    row(
      name,
      avatar(name),
      h(".two", h("strong", name), h("span", `${count(recordings, "recording")}, ${most ? `up to ${percent(most)} spent` : "unspent"}`), h("progress", { value: most })),
      button("Forget", () => forget(name), "danger"),
    );
  return card("Residents and their budget", h("ul.list", budget.map(line)), words.map((paragraph) => hint(paragraph)));
}

function left({ left: entries, days }) {
  const size = (bytes) => (bytes < 1e3 ? `${bytes} B` : bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);
  const line = (entry) =>
    row(
      `${entry.kind} ${entry.to}`,
      two(entry.kind[0].toUpperCase() + entry.kind.slice(1), `${entry.messages.toLocaleString()} to ${entry.to}, ${ago(Date.now() / 1000 - entry.last)}`),
      h("span.figure", size(entry.size)),
    );
  return card(
    `All that left in ${days} days`,
    entries.length ? h("ul.list", entries.map(line)) : h("p", "Nothing has left the home."),
    h("a", { href: "api/export", download: "hushwave-privacy.json" }, "Download grants, budget and log"),
  );
}

function editors() {
  const box = ({ id, name, allowed }) => {
    const onchange = async ({ target }) => {
      if (!(await act("allow_account", { account: id, allowed: target.checked }))) target.checked = !target.checked;
    };
    return h("label.check", h("input", { type: "checkbox", checked: allowed, onchange }), h("bdi", name ?? id));
  };
  const choose = async () => {
    const listed = await act("list_accounts");
    if (!listed) return;
    const others = listed.accounts.length ? listed.accounts.map(box) : h("p", "Home Assistant has no other accounts.");
    pose("Who else may change things", hint("They can enroll, forget and grant, as you can."), others, h(".actions", button("Done", dismiss)));
  };
  return card(
    "Who may change things",
    hint("Everyone who can sign in to Home Assistant can look at this page. Its administrators can change things, and so can those whom they allow."),
    button("Choose accounts", choose),
  );
}

function federation(member, state) {
  const leave = () => confirmed("Leave the federation?", "All grants will end, and coming back takes a new invite.", "Leave", () => act("leave"));
  return card(
    "Federation",
    h("p", state),
    member
      ? button("Leave", leave, "danger")
      : [
          hint("Homes in a federation improve one model together, with masked and noised updates, and providers can ask them."),
          form((data) => act("join", Object.fromEntries(data)), field("Invite", { name: "invite", required: true }), submit("Join")),
        ],
  );
}
