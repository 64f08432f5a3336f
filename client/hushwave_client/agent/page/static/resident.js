// All that can be done about one resident. Every list of residents opens it.

import { act } from "./agent.js";
import { askNewName, cancel, confirmed, dismiss, pose, toast } from "./dialogs.js";
import { actions, avatar, button, count, h, row, two } from "./dom.js";
import { startGuide } from "./guide.js";

export function residentRow(resident, detail, home) {
  const { name } = resident;
  const onclick = () => options(resident, home.rooms.filter((room) => room.residents.includes(name)));
  return row(name, avatar(name), two(name, detail), h("button.quiet", { type: "button", "aria-label": `Options for ${name}`, onclick }, "Options"));
}

export function forget(name) {
  confirmed(`Forget ${name}?`, "Their enrollment, visits and grants are removed from this home for good.", "Forget", async () => {
    const done = await act("forget", { name });
    if (done) pose("Forgotten", h("p", done.said), actions(cancel("Close")));
  });
}

function options({ name, learned }, rooms) {
  const option = (title, detail, then, look = "") => button(two(title, detail), () => (dismiss(), then()), `choice${look}`);
  const inRoom = ({ room }) => {
    const place = rooms.length > 1 ? ` in ${room}` : "";
    return [
      option(`Add passes${place}`, "Best on another day, in other clothes.", () => startGuide("enroll", room, name)),
      option(`Test${place}`, "Walk out and back in, and see what the home says.", () => startGuide("test", room, name)),
    ];
  };
  pose(
    name,
    rooms.map(inRoom),
    option("Rename", "Visits and grants stay.", () => askNewName(name, (to) => act("rename", { name, to }))),
    learned > 0 && option("Undo learning", `Take back the ${count(learned, "visit")} learned since enrolling.`, () => unlearn(name)),
    option("Undo the last enrollment", "If it went wrong, or was someone else.", () => undoEnrollment(name)),
    option("Forget", "Remove all that the home knows of them.", () => forget(name), ".danger"),
    actions(cancel("Close")),
  );
}

function unlearn(name) {
  confirmed("Undo learning?", `The home will know ${name} from enrollment alone again.`, "Undo", async () => {
    if (await act("unlearn", { name })) toast(`The home knows ${name} from enrollment alone again.`);
  });
}

function undoEnrollment(name) {
  const words = `The latest passes of ${name} go for good, with the visits learned since. If they were the only ones, ${name} is no longer a resident.`;
  confirmed("Undo the last enrollment?", words, "Undo", async () => {
    const done = await act("undo_enrollment", { name });
    if (done) toast(`The last enrollment of ${name}, in ${done.room}, is undone.`);
  });
}
