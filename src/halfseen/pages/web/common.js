// What the report and the review page share. Users' text only ever goes into the page as text nodes.
"use strict";
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const unpacked = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds, started = null, decimals = 0) {
  const text = new Date(1000 * (seconds + (started ?? 0))).toISOString().slice(11, decimals ? 20 + decimals : 19);
  if (started !== null) return text;
  return seconds >= 3600 ? Math.floor(seconds / 3600) + text.slice(2) : text.slice(3);
}

// Beyond the eight colours, classes differ by stripes too, so colour is never the only cue.
const UNSEEN = -1;
const tiles = new Map();
function tile(number) {
  if (!tiles.has(number)) {
    const canvas = element("canvas", { width: 8, height: 8 }), pen = canvas.getContext("2d");
    pen.fillStyle = number === UNSEEN ? "#e9ecef" : data.colours[number % data.colours.length];
    pen.fillRect(0, 0, 8, 8);
    pen.fillStyle = number === UNSEEN ? "#98a2ad" : "#fff9";
    const round = number === UNSEEN ? 4 : Math.floor(number / data.colours.length) % 4;
    for (let n = 0; n < 8 && round; n++) pen.fillRect(...[[n, 0, 1, 2], [0, n, 2, 1], [n, n, 2, 1], [7 - n, n, 1, 1]][round - 1]);
    tiles.set(number, canvas);
  }
  return tiles.get(number);
}

function painted(swatch, number) {
  swatch.style.background = `url(${tile(number).toDataURL()})`;
  return swatch;
}

const swatch = (number) => painted(element("i", { className: "swatch" }), number);

function sized(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return [pen, width, height];
}
