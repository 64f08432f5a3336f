// What the home tells Home Assistant, and what it learns from it.

import { act } from "./agent.js";
import { cancel, choice, confirmed, pose, toast } from "./dialogs.js";
import { actions, avatar, button, field, fold, form, h, hint, linkCard, nameless, row, submit, toggle, two } from "./dom.js";

const LEARNING = "Lets Hushwave's blueprints ask on a phone whose a visit was, and pass on door codes. Whoever can write to the broker can then label visits.";

export const homeAssistant = (facts, home) => [broker(facts, home.broker), people(facts, home)];

const statusOf = ({ said, remedy }) => [h("p", said), remedy && h("p.notice", remedy)];

function broker({ broker: { host, port, username, saved }, learn, core }, line) {
  const save = (data) => act("set_broker", { ...Object.fromEntries(data), port: Number(data.get("port")) });
  const disconnect = () =>
    confirmed("Disconnect the broker?", "Rooms and residents will go from Home Assistant.", "Disconnect", () => act("set_broker", { host: "" }));
  return linkCard(
    "Home Assistant",
    line.state,
    statusOf(line),
    hint("Home Assistant hears of rooms and residents through its MQTT broker. Anyone with access to the broker can read names, rooms and times."),
    host && h("ul.list", toggle("Learn from phones and locks", LEARNING, learn, (on) => act("learn_from_broker", { on }))),
    host && learn && core.url && button("Add the blueprints to Home Assistant", installBlueprints),
    fold(
      host ? "Change the broker" : "Connect a broker",
      form(
        save,
        field("Broker", { name: "host", value: host, required: true, placeholder: "homeassistant.local", autocapitalize: "off" }),
        field("Port", { name: "port", value: port, type: "number", min: 1, max: 65535, required: true }),
        field("User", { name: "username", value: username, autocapitalize: "off" }),
        field("Password", { name: "password", type: "password", placeholder: saved && "Saved. Leave blank to keep it" }),
        submit("Connect"),
        host && button("Disconnect", disconnect),
      ),
    ),
  );
}

async function installBlueprints() {
  if (await act("install_blueprints")) toast("Added. In Home Assistant, open Settings, Automations & scenes, Blueprints.");
}

function people({ core, matched }, { residents, home_assistant: line }) {
  const resident = ({ name }) => {
    const known = matched.includes(name);
    return row(name, avatar(name), two(name, known ? "Matched" : "Not matched"), button(known ? "Change" : "Match", () => match(name)));
  };
  return linkCard(
    "Learn from arrivals",
    line.state,
    hint("Match residents to Home Assistant's people. When one person's phone comes home around the time of one visit, the home labels that visit by itself. A phone alone never gives a name."),
    line.state !== "off" && statusOf(line),
    core.url && (residents.length ? h("ul.list", residents.map(resident)) : h("p", "Enroll residents first.")),
    !(core.add_on && core.url) && address(core),
  );
}

function address({ url, saved }) {
  const disconnect = () =>
    confirmed("Disconnect Home Assistant?", "Arrivals will label no more visits, and the token is deleted here.", "Disconnect", () => act("set_home_assistant", { url: "" }));
  return fold(
    url ? "Change the address" : "Connect Home Assistant",
    hint("In Home Assistant, open your profile, then Security, and create a long-lived access token."),
    form(
      (data) => act("set_home_assistant", Object.fromEntries(data)),
      field("Address", { name: "url", value: url, required: true, placeholder: "http://homeassistant.local:8123", autocapitalize: "off" }),
      field("Token", { name: "token", type: "password", placeholder: saved && "Saved. Leave blank to keep it" }),
      submit("Save"),
      url && button("Disconnect", disconnect),
    ),
  );
}

/** A match can be ended even while Home Assistant does not answer. */
async function match(name) {
  const listed = await act("list_people");
  const set = (person) => () => act("match_person", { name, person });
  const option = ({ id, name: theirs, tracked }) => {
    const [holder] = Object.entries(listed.matches).find(([, person]) => person === id) ?? [];
    const remarks = [holder && `Matched to ${holder}.`, !tracked && "Has no phone there, so is never seen to arrive."];
    return choice(two(theirs, remarks.filter(Boolean).join(" ")), set(id), avatar(theirs));
  };
  pose(
    `Who is ${name} in Home Assistant?`,
    listed ? listed.people.map(option) : h("p.notice", "Home Assistant did not list its people. Check that it is running, and its address and token here."),
    choice("Nobody", set(null), nameless()),
    actions(cancel()),
  );
}
