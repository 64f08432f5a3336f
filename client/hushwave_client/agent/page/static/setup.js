// From a plugged-in board to enrolled residents.

import { act } from "./agent.js";
import { askNewName, confirmed } from "./dialogs.js";
import { actions, button, card, count, field, fold, form, h, hint, row, spot, submit, two } from "./dom.js";
import { startGuide } from "./guide.js";
import { homeAssistant } from "./home-assistant.js";
import { residentRow } from "./resident.js";

export function setup(facts, home) {
  const labels = new Map(facts.search?.boards.map(({ source, label }) => [source, label]));
  const taken = home.rooms.flatMap((room) => room.receivers.map(({ source }) => source));
  const free = [...new Set([...facts.sources, ...labels.keys()])].filter((source) => !taken.includes(source));
  return [
    h(
      ".stack",
      home.rooms.map((room) => roomCard(room, home)),
      card(home.rooms.length ? "Another room" : "The first room", newRoom(free, facts, home.rooms)),
    ),
    h(".stack", { key: "Home Assistant" }, homeAssistant(facts, home)),
    h("datalist", { id: "sources" }, [...free, ...facts.examples].map((value) => h("option", { value, label: labels.get(value) }))),
    h("datalist", { id: "names" }, home.residents.map(({ name }) => h("option", { value: name }))),
  ];
}

const radioField = (value) => field("Radio", { name: "source", list: "sources", required: true, value, spellcheck: "false", autocapitalize: "off" });

function newRoom(free, { examples, search }, rooms) {
  const fields = form(
    (data) => act("add_room", Object.fromEntries(data)),
    field("Room", { name: "room", required: true, maxlength: 64, placeholder: "Hall" }),
    radioField(free.length === 1 && free[0]),
    submit("Add room"),
  );
  const found = free.length ? `Found ${count(free.length, "board")}.` : search ? "No new board was found." : "Plug a board in, or look for one on the network.";
  const content = [
    hint([found, ...(search?.troubles ?? []), `A radio on the network is written like ${examples[0]}.`].join(" ")),
    button("Look for boards", () => act("find_boards")),
    fields,
  ];
  return rooms.length ? fold("Add a room with its own radio", content) : content;
}

const step = (title, done, ...children) => h(done ? "li.step.done" : "li.step", { key: title }, h("h3", title), children);

function roomCard(room, home) {
  const rename = () => askNewName(room.room, (to) => act("rename_room", { room: room.room, to }));
  const remove = () =>
    confirmed(`Remove ${room.room}?`, "All that was enrolled and learned in this room goes for good.", "Remove", () => act("remove_room", { room: room.room }));
  return h(
    "section.card",
    { key: room.room, "aria-label": room.room },
    h(".spread", h("h2", room.room), actions(button("Rename", rename), button("Remove", remove))),
    h("ol.steps", radioStep(room), placeStep(room.residents.length > 0), enrollStep(room, home), emptyStep(room)),
  );
}

function radioStep({ room, source, receivers, health, trouble }) {
  const heard = Boolean(receivers[0]?.live);
  return step(
    "Choose the radio",
    heard,
    hint(heard ? `Signal is arriving, ${Math.round(health.rate)} times a second.` : receivers[0]?.trouble || trouble || "No signal arrives."),
    fold("Change the radio", form((data) => act("set_room", { room, source: data.get("source") }), radioField(source), submit("Save"))),
    source && furtherRadios(room, receivers.slice(1)),
  );
}

function furtherRadios(room, receivers) {
  const set = (source, wanted) => act("set_receiver", { room, source, wanted });
  const remove = (source) => confirmed("Remove this radio?", `${room} will no longer listen to ${source}.`, "Remove", () => set(source, false));
  const line = ({ source, live, trouble }) =>
    row(source, two(source, live ? "Signal is arriving." : trouble || "No signal arrives."), button("Remove", () => remove(source)));
  return [
    h("ul.list", receivers.map(line)),
    fold(
      "Add another radio",
      hint("A further radio sees people whom the first one misses. It helps with names once residents have added passes before it."),
      form((data) => set(data.get("source"), true), radioField(), submit("Add")),
    ),
  ];
}

function placeStep(done) {
  const how = [spot(), hint("Fix the two radios about two metres apart, at chest height, on either side of where people pause when they come in. Leave them there.")];
  return step("Place the radios", done, done ? fold("Show how", how) : how);
}

function enrollStep({ room, residents }, home) {
  const line = (each) => residentRow(each, each.learned > 0 && `${count(each.learned, "visit")} learned`, home);
  return step(
    "Enroll each resident",
    residents.length > 0,
    hint("Walk in as you usually do, pause, and walk out, several times and alone. Turn the sound up and put this screen where you can see it."),
    h("ul.list", home.residents.filter(({ name }) => residents.includes(name)).map(line)),
    form((data) => startGuide("enroll", room, data.get("name")), field("Name", { name: "name", list: "names", required: true, maxlength: 64 }), submit("Enroll")),
  );
}

const emptyStep = ({ room, has_empty: done }) =>
  step(
    "Record the empty room, if you like",
    done,
    hint("Half a minute with nobody in it. The room knows when it is empty without this, but it helps names."),
    button(done ? "Record again" : "Record the empty room", () => startGuide("empty", room)),
  );
