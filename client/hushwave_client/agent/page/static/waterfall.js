// The signal's picture: time from left to right, tones from bottom to top.

import { h } from "./dom.js";

const COLUMNS = 120;
const RAMP = [[13, 24, 54], [23, 69, 108], [18, 132, 138], [112, 201, 160], [252, 240, 190]];

function colour(level) {
  const place = (level / 256) * (RAMP.length - 1);
  const [low, high] = RAMP.slice(Math.floor(place));
  return [...low.map((part, channel) => part + (high[channel] - part) * (place % 1)), 255];
}

const COLOURS = Array.from({ length: 256 }, (_, level) => colour(level));

export function waterfall({ rows, levels }) {
  if (!rows) return null;
  const paint = (canvas) => {
    const bytes = atob(levels);
    const image = new ImageData(COLUMNS, rows);
    for (let place = 0; place < bytes.length; place++) {
      const column = COLUMNS - bytes.length / rows + Math.floor(place / rows);
      image.data.set(COLOURS[bytes.charCodeAt(place)], 4 * ((rows - 1 - (place % rows)) * COLUMNS + column));
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  };
  return h("canvas", { width: COLUMNS, height: rows, role: "img", "aria-label": "The last seconds of signal", "data-painted": true, paint });
}
