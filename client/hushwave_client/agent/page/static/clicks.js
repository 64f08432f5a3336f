// A double click, a double tap or a held key counts once, whatever has moved under it meanwhile.

const SOON_MILLISECONDS = 350;
const NEAR_PIXELS = 24;
const CONTROLS = "button, [role=switch]";
let last;

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Some phones count every tap as a first one. A click by keyboard has no count. */
function repeats({ detail, timeStamp, x, y }) {
  const follows = last && timeStamp - last.timeStamp < SOON_MILLISECONDS && Math.hypot(x - last.x, y - last.y) < NEAR_PIXELS;
  last = { timeStamp, x, y };
  return detail > 1 || (detail === 1 && follows);
}

addEventListener("click", (event) => event.target.closest(CONTROLS) && repeats(event) && swallow(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && swallow(event), true);
