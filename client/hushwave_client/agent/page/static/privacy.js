// The Privacy tab: what is shared, and taking it back.

import { act } from "./agent.js";
import { cancel, pose } from "./dialogs.js";
import { actions, avatar, button, card, check, h, hint, row, toggle, two } from "./dom.js";
import { federation, training } from "./federation.js";
import { providers } from "./grants.js";
import { forget } from "./resident.js";
import { sent } from "./sent.js";

export const privacy = (facts, home) => [
  h(".stack", providers(facts, home), sent(facts), residents(home.residents)),
  h(".stack", switches(home.switches), federation(facts, home), facts.member && training(facts), facts.ingress && editors()),
];

const switches = ({ paused, guest }) =>
  card(
    "Right now",
    h(
      "ul.list",
      toggle("Pause sharing", "No answers, no training, and nothing to Home Assistant.", paused, (on) => act("switch", { paused: on })),
      toggle("Guest mode", "Visits teach nothing.", guest, (on) => act("switch", { guest: on })),
    ),
  );

const residents = (people) =>
  people.length > 0 &&
  card(
    "Forget someone",
    hint("The home keeps measurements of each resident's passes and labelled visits, encrypted. It keeps no signal."),
    h("ul.list", people.map(({ name }) => row(name, avatar(name), two(name), button("Forget", () => forget(name), "danger")))),
  );

function editors() {
  const box = ({ id, name, allowed }) => {
    const onchange = async ({ target }) => {
      if (!(await act("allow_account", { account: id, allowed: target.checked }))) target.checked = !target.checked;
    };
    return check({ checked: allowed, onchange }, name ?? id);
  };
  const choose = async () => {
    const listed = await act("list_accounts");
    if (!listed) return;
    const others = listed.accounts.length ? listed.accounts.map(box) : h("p", "Home Assistant has no other accounts.");
    pose("Who else may change things", hint("They can enroll, forget and grant, as you can."), others, actions(cancel("Done")));
  };
  return card(
    "Who may change things",
    hint("Everyone who can sign in to Home Assistant can look at this page. Its administrators can change things, and so can those whom they allow."),
    button("Choose accounts", choose),
  );
}
