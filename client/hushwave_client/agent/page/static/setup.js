// From a plugged-in board to enrolled residents.

import { act, confirmed, dismiss, pose } from "./agent.js";
import { avatar, button, card, count, field, form, h, hint, row, submit, two } from "./dom.js";
import { startGuide } from "./guide.js";

export function setup(facts, home) {
  const labels = new Map(facts.search?.boards.map(({ source, label }) => [source, label]));
  const taken = home.rooms.flatMap((room) => room.receivers.map(({ source }) => source));
  const free = [...new Set([...facts.sources, ...labels.keys()])].filter((source) => !taken.includes(source));
  return [
    h(
      ".stack",
      home.rooms.map((room) => roomCard(room, free, facts)),
      card(home.rooms.length ? "Another room" : "The first room", newRoom(free, facts, home.rooms)),
    ),
    homeAssistant(facts.broker, home.mqtt),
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
    h(".actions", button("Look for boards", () => act("find_boards"))),
    fields,
  ];
  return rooms.length ? h("details", h("summary", "Add a room with its own radio"), content) : content;
}

const step = (title, done, ...children) => h(done ? "li.step.done" : "li.step", { key: title }, h("h3", title), children);

function roomCard(room, free, { lessons }) {
  const heard = Boolean(room.health.radio);
  const enrolled = room.residents.length > 0;
  const start = (task, name) => startGuide(task, room.room, name);
  const remove = () =>
    confirmed(`Remove ${room.room}?`, "All that was enrolled in this room will be gone.", "Remove", () => act("remove_room", { room: room.room }));
  const spot = [
    document.getElementById("spot").content.cloneNode(true),
    hint("Fix the two radios about two metres apart, at chest height. Halfway between them, mark with tape where people pause, and which way they face."),
  ];
  return h(
    "section.card",
    { key: room.room, "aria-label": room.room },
    h(".spread", h("h2", room.room), h(".actions", renameButton(room.room, (to) => act("rename_room", { room: room.room, to })), button("Remove", remove))),
    h(
      "ol.steps",
      step(
        "Choose the radio",
        heard,
        hint(heard ? `Signal is arriving, ${Math.round(room.health.rate)} times a second.` : room.source ? room.health.silence : room.trouble),
        h(
          "details",
          h("summary", "Change the radio"),
          form((data) => act("set_room", { room: room.room, source: data.get("source") }), radioField(room.source), submit("Save")),
        ),
        room.source && furtherRadios(room),
      ),
      step("Mark the spot", enrolled, enrolled ? h("details", h("summary", "Show how"), spot) : spot),
      step(
        "Enroll each resident",
        enrolled,
        hint("A little over a minute each: stand still, then follow four easy movements. Enrolling again, best on another day, adds to what is known."),
        h("ul.list", room.residents.map((name) => resident(name, lessons[name], start))),
        form((data) => start("enroll", data.get("name")), field("Name", { name: "name", list: "names", required: true, maxlength: 64 }), submit("Enroll")),
      ),
      step(
        "Record the empty room, if you like",
        room.has_empty,
        hint("Half a minute with nobody in it. The room knows when it is empty without this, but it helps names."),
        button(room.has_empty ? "Record again" : "Record the empty room", () => start("empty")),
      ),
    ),
  );
}

function renameButton(name, send) {
  const rename = async (data) => (await send(data.get("to"))) && dismiss();
  const newName = () => field("New name", { name: "to", value: name, required: true, maxlength: 64 });
  return button("Rename", () => pose(`Rename ${name}`, form(rename, newName(), h(".actions", button("Cancel", dismiss), submit("Rename")))));
}

function furtherRadios({ room, receivers }) {
  const set = (source, wanted) => act("set_receiver", { room, source, wanted });
  const line = ({ source, trouble }) => row(source, two(source, trouble || "Listening"), button("Remove", () => set(source, false)));
  return [
    receivers.length > 1 && h("ul.list", receivers.slice(1).map(line)),
    h(
      "details",
      h("summary", "Add another radio"),
      hint("A further radio sees people whom the first one misses. Names come from the first."),
      form((data) => set(data.get("source"), true), radioField(), submit("Add")),
    ),
  ];
}

function resident(name, lessons, start) {
  const undo = () =>
    confirmed("Undo all lessons?", `The home will know ${name} from enrollment alone again.`, "Undo", () => act("undo_lessons", { name }));
  return row(
    name,
    avatar(name),
    two(name, lessons > 0 && `Learned from ${count(lessons, "visit")}`),
    h(".actions", lessons > 0 && button("Undo lessons", undo), renameButton(name, (to) => act("rename", { name, to })), button("Test", () => start("test", name))),
  );
}

function homeAssistant({ host, port, username, saved }, state) {
  const save = (data) => act("set_broker", { ...Object.fromEntries(data), port: Number(data.get("port")) });
  return card(
    "Home Assistant",
    h("p", state),
    hint("Names, rooms and times go to your MQTT broker, where anyone with access to it can read them."),
    h(
      "details",
      h("summary", host ? "Change the broker" : "Connect a broker"),
      form(
        save,
        field("Broker", { name: "host", value: host, required: true, placeholder: "homeassistant.local", autocapitalize: "off" }),
        field("Port", { name: "port", value: port, type: "number", min: 1, max: 65535, required: true }),
        field("User", { name: "username", value: username, autocapitalize: "off" }),
        field("Password", { name: "password", type: "password", placeholder: saved && "Saved. Leave blank to keep it" }),
        submit("Connect"),
        host && button("Disconnect", () => act("set_broker", { host: "" })),
      ),
    ),
  );
}
