// The report page: choosing a recording, and jumping to footage from the timeline, the tables and the gallery.
const WHOLE_UP_TO = 900;
const timeline = new Timeline((action, time) => (action ? playSpan(action.start, action.end, action) : player.seek(time)));
const player = new Player(() => {
  const { time } = player, within = (start, end) => start <= time && time <= end;
  const going = timeline.lanes.filter((lane) => lane.actions && lane.title.startsWith("Found")).flatMap(({ title, actions }) => {
    const person = title.slice("Found: ".length);
    return actions.filter((one) => within(one.start, one.end)).map((one) => (person && `${person}: `) + described(one));
  });
  $("#caption").textContent = [...going, ...(timeline.unseen.some((span) => within(...span)) ? ["Could not see"] : [])].join(" | ");
  timeline.follow(time);
});

function open(index) {
  const shift = data.shifts[($("#recording").selectedIndex = index)], { rate, confidence, gate } = shift.series;
  if (shift === player.recording) return;
  const lanes = shift.lanes.map(([title, rows]) => ({
    title,
    actions: rows.map(([start, end, number, score, visible]) => ({ start, end, number, score, visible, label: data.classes[number] })),
  }));
  lanes.push(...shift.covered.map(([title, spans]) => ({ title, spans })));
  if (confidence) lanes.push({ title: "Pose confidence", values: unpacked(confidence), rate, colours: ["#7d8b9c"] });
  if (gate) lanes.push({ title: "Trusted: pose (dark) or picture (light)", values: unpacked(gate), rate, colours: ["#33507a", "#c9d9ee"] });
  timeline.unseen = shift.unseen;
  timeline.open(shift, shift.duration);
  timeline.show(lanes);
  player.open(shift);
}

function playSpan(start, end, action) {
  timeline.selected = action;
  player.seek(start);
  player.play(Math.max(end, start + 1));
}

$("#recording").onchange = (event) => open(event.target.selectedIndex);
addEventListener("click", (event) => {
  const { shift, start, end = Infinity } = event.target.closest("[data-shift]")?.dataset ?? {};
  if (shift === undefined) return;
  open(Number(shift));
  if (timeline.span > WHOLE_UP_TO) timeline.view(start - 20, Math.max(60, 2 * (end - start)));
  playSpan(Number(start), Number(end));
  $("#viewer").scrollIntoView({ block: "nearest" });
});
addEventListener("keydown", (event) => {
  if (!event.target.matches("select, button, summary") && !event.key.match(/Up|Down/) && player.key(event)) event.preventDefault();
});
for (const one of document.querySelectorAll(".swatch")) {
  const number = data.classes.indexOf(one.dataset.label);
  if (number >= 0 || !["(idle)", "(not checked)"].includes(one.dataset.label)) painted(one, number);
  else one.style.cssText = "background: #f3f5f7; outline: 1px solid #b9c2cc";
}
if (data.shifts[0].lanes.length) {
  const entries = [...data.classes.map((name, number) => [name, number]), ["could not see", UNSEEN]];
  $("#legend").append(...entries.map(([name, number]) => element("span", {}, swatch(number), name)));
}
open(Number($(".gallery button")?.dataset.shift ?? 0));
