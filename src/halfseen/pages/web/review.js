// The review page. An edit is rows to remove and rows to add; the server applies it to the file as it then is.
const BACKGROUND = "background", SHORTEST = 0.02, WATCHED_SHARE = 0.9;
const token = new URLSearchParams(location.search).get("token");
const classes = [], undone = [];
const watched = data.videos.map(() => []);
let state = { rows: [], suggestions: [], job: {} }, chosen, queue = Promise.resolve(), waiting = 0, needsClass;

const timeline = new Timeline(
  (action, time) => (action ? inspect(action) : (select(), player.seek(time))),
  (action, side, time) => inTurn(() => change(action, { [side]: time })),
);
const player = new Player((since) => {
  const spans = watched[$("#recording").selectedIndex], last = spans.at(-1);
  if (since < player.time && last?.[1] === since) last[1] = player.time;
  else if (since < player.time) spans.push([since, player.time]);
  timeline.follow(player.time);
});

const here = () => player.recording.name;
const rounded = (time) => Math.round(1000 * time) / 1000;
const rowsOf = (video) => state.rows.filter((row) => row.video === video);
const spanOf = (row) => [row.start ?? 0, row.end ?? Infinity];
const alike = (a, b) => a && b && ["video", "start", "end", "label"].every((key) => a[key] === b[key]);
const besides = (action) => rowsOf(action.video).filter((row) => !alike(row, action));

// The parts of a span that none of `spans` covers.
function uncovered([start, end], spans) {
  const gaps = [];
  for (const [from, to] of [...spans, [end, end]].sort((a, b) => a[0] - b[0])) {
    if (Math.min(from, end) - start > SHORTEST) gaps.push([start, Math.min(from, end)]);
    start = Math.max(start, to);
  }
  return gaps;
}

const total = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);
const newRow = (video, start, end, label) => ({ video, start: rounded(start), end: rounded(end), label, others: { reviewed: "yes" } });
const empty = (video, span, taken) => uncovered(span, taken.map(spanOf)).map((gap) => newRow(video, ...gap, BACKGROUND));

// Those that no label has settled yet, least certain first.
function pending() {
  const rows = Map.groupBy(state.rows, (row) => row.video);
  return state.suggestions.filter(({ video, start, end }) => {
    const middle = (start + end) / 2, slack = start === end ? 0.3 : 0;
    return !rows.get(video)?.map(spanOf).some(([from, to]) => from - slack <= middle && middle <= to + slack);
  });
}

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?token=${token}&version=${body ? "" : state.version}`, options).catch(() => {
    throw new Error("The server has stopped, so nothing more is being saved. Start `halfseen review` again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  state = { ...state, ...answer };
  if (answer.rows) show();
  showJob();
}

// Requests go one at a time, so that each edit sees the result of the last.
function inTurn(work, quietly = false) {
  if (!quietly) [waiting, $("#saved").textContent] = [waiting + 1, "Saving…"];
  queue = queue.then(work).then(
    () => quietly || ($("#problem").hidden = true),
    (error) => Object.assign($("#problem"), { hidden: false, textContent: error.message }),
  ).then(() => {
    if (!quietly && !--waiting) $("#saved").textContent = $("#problem").hidden ? "Every edit is saved" : "The last edit was not saved";
  });
}

async function edit(remove, add) {
  if (!remove.length && !add.length) return;
  await ask("edit", { remove, add });
  undone.push({ remove: add, add: remove });
}

// A new action also checks the pause before it, if that was watched and the model suggests nothing there.
function withPause(row) {
  const rows = rowsOf(row.video), index = data.videos.findIndex((one) => one.name === row.video);
  const pause = uncovered([0, row.start], rows.map(spanOf)).find(([, end]) => end === row.start);
  if (!pause || total(uncovered(pause, watched[index])) > (1 - WATCHED_SHARE) * total([pause])) return [row];
  const open = pending().some((one) => one.video === row.video && one.start >= pause[0] && one.end <= pause[1]);
  return open ? [row] : [row, ...empty(row.video, pause, rows)];
}

async function change(action, changes) {
  const row = { ...(action.stored ?? newRow(action.video, action.start, action.end, action.label)), ...changes };
  [row.start, row.end] = [rounded(row.start), rounded(row.end)];
  if (row.end - row.start < SHORTEST && action.end > action.start) throw new Error("An action must end after it starts.");
  timeline.selected = row;
  const freed = empty(action.video, spanOf(action), [row, ...besides(action)]);
  await edit(action.stored ? [action.stored] : [], [...(action.stored ? [row] : withPause(row)), ...freed]);
}

function create(start, end) {
  const video = here();
  timeline.mark = undefined;
  select();
  if (chosen === undefined) {
    needsClass = [start, end];
    return KEYS.n();
  }
  const label = chosen;
  inTurn(() => edit([], withPause(newRow(video, start, end, label))));
}

// Runs on the selected action, or else on the one under the playhead.
function onAction(work) {
  const { time } = player;
  inTurn(() => {
    const action = timeline.selected ?? actions().findLast((one) => one.start - SHORTEST <= time && time <= one.end + SHORTEST);
    if (!action) throw new Error("Select an action first: click it, or press the full stop.");
    return work(action, time);
  });
}

const actions = () => timeline.lanes.flatMap((lane) => lane.actions ?? []).sort((a, b) => a.start - b.start);
const KEYS = {
  i: () => { timeline.mark = player.time; select(); },
  o: () => (player.time - timeline.mark > SHORTEST ? create(timeline.mark, player.time) : ($("#hint").textContent = "Mark the start with I, at an earlier moment.")),
  p: () => create(player.time, player.time),
  g: ({ time } = player, video = here()) => inTurn(() => edit([], empty(video, [0, time], [...rowsOf(video), ...pending().filter((one) => one.video === video)]))),
  a: () => onAction(async (action) => action.suggested && (await change(action, {}), next())),
  x: () => onAction(async (action) => {
    const span = action.start === action.end ? [Math.max(action.start - 0.1, 0), action.end + 0.1] : spanOf(action);
    await edit(action.stored ? [action.stored] : [], empty(action.video, span, besides(action)));
    if (action.suggested) next();
  }),
  s: () => onAction((action, time) => {
    if (Math.min(time - action.start, action.end - time) < SHORTEST) throw new Error("Put the playhead inside the action to split it.");
    const row = action.stored ?? newRow(action.video, action.start, action.end, action.label);
    return edit(action.stored ? [row] : [], [{ ...row, end: rounded(time) }, { ...row, start: rounded(time) }]);
  }),
  z: () => inTurn(() => undone.length && ask("edit", undone.pop())),
  "[": () => onAction((action, time) => change(action, action.start === action.end ? { start: time, end: time } : { start: time })),
  "]": () => onAction((action, time) => change(action, action.start === action.end ? { start: time, end: time } : { end: time })),
  ".": () => inspect(actions().find((one) => one.start > (timeline.selected?.start ?? player.time - 1e-3))),
  ",": () => inspect(actions().findLast((one) => one.start < (timeline.selected?.start ?? player.time))),
  j: () => next(),
  v: () => open(($("#recording").selectedIndex + 1) % data.videos.length),
  n: () => $("#new-class input").focus(),
  r: () => inTurn(() => ask("train", {})),
  escape: () => { timeline.mark = undefined; select(); },
};
Object.assign(KEYS, { enter: KEYS.a, delete: KEYS.x, backspace: KEYS.x });

function choose(label) {
  chosen = label;
  inTurn(() => timeline.selected && change(timeline.selected, { label }));
  show();
}

function select(action) {
  timeline.selected = action;
  const marking = timeline.mark !== undefined && "Press O where the action ends.";
  const advice = chosen === undefined ? "Name a class to begin." : `Press I where “${chosen}” starts, and O where it ends.`;
  $("#hint").textContent = action ? `Selected: ${described(action)}. A class’s number relabels it.` : marking || advice;
  timeline.draw();
}

function inspect(action) {
  if (!action) return;
  if (action.video !== here()) open(data.videos.findIndex((one) => one.name === action.video));
  select(actions().find((one) => alike(one, action)));
  player.seek(action.start);
  player.play(Math.max(action.end, action.start + 0.5));
}

function next() {
  const open = pending();
  inspect(open[(open.findIndex((one) => alike(one, timeline.selected)) + 1) % open.length]);
}

function open(index) {
  const video = data.videos[($("#recording").selectedIndex = index)];
  video.parts ??= [{ offset: 0, fps: video.fps, video: `${index}?token=${token}` }];
  timeline.mark = undefined;
  timeline.open(video, 60);
  player.open(video);
  show();
}

function show() {
  const names = [...state.rows, ...state.suggestions].map((row) => row.label).filter((label) => label !== BACKGROUND);
  classes.push(...[...new Set(names)].filter((name) => !classes.includes(name)).sort());
  chosen ??= classes[0];
  const drawn = (row, more) => ({ ...row, number: classes.indexOf(row.label), ...more }), open = pending(), own = rowsOf(here());
  timeline.show([
    { title: "Your labels", actions: own.filter((row) => row.label !== BACKGROUND).map((row) => drawn(row, { stored: row })) },
    ...(state.suggestions.length ? [{ title: "Suggested", actions: open.filter((row) => row.video === here()).map((row) => drawn(row, { suggested: true })) }] : []),
    { title: "Checked: training learns from this", spans: state.checked?.[$("#recording").selectedIndex] ?? own.map(spanOf).map(([start, end]) => [start, Math.min(end, player.recording.duration)]) },
  ]);
  select(actions().find((one) => alike(one, timeline.selected)));
  $("#classes").replaceChildren(...classes.map((name, number) => element(
    "button", { onclick: () => choose(name), ariaPressed: name === chosen },
    ...(number < 10 ? [element("kbd", {}, String((number + 1) % 10))] : []), swatch(number), name,
    element("small", {}, ` ${state.rows.filter((row) => row.label === name).length}`),
  )));
  $("#suggestions").replaceChildren(...open.slice(0, 100).map((row) => element(
    "tr", {}, ...[element("button", { className: "link", onclick: () => inspect(row) }, clock(row.start, null, 1)), row.video, row.label, `${Math.round(100 * row.score)}%`].map((cell) => element("td", {}, cell)),
  )));
}

function showJob() {
  const { running, text, share } = state.job;
  $("#retrain").disabled = running;
  Object.assign($("#progress"), { hidden: !running, value: share });
  $("#job").textContent = text;
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input")) return key === "escape" && event.target.blur();
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z") || (key === "enter" && event.target.matches("button"))) return;
  const label = /^\d$/.test(key) ? classes[(Number(key) + 9) % 10] : undefined;
  if (label !== undefined) choose(label);
  else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else if (!player.key(event)) return;
  event.preventDefault();
});
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  KEYS[button?.dataset.key]?.();
  if (event.detail) button?.blur(); // after a mouse click, Space and Enter belong to the page again
});
addEventListener("beforeunload", (event) => waiting && event.preventDefault());
$("#recording").onchange = (event) => open(event.target.selectedIndex);
$("#new-class").onsubmit = (event) => {
  event.preventDefault();
  const input = $("#new-class input"), typed = input.value.trim(), span = needsClass;
  const name = classes.find((one) => one.toLowerCase() === typed.toLowerCase()) ?? typed;
  [input.value, needsClass] = ["", undefined];
  input.blur();
  if (!name || name.toLowerCase() === BACKGROUND) return;
  if (!classes.includes(name)) classes.push(name);
  choose(name);
  if (span) create(...span);
};
open(0);
inTurn(() => ask("state"));
setInterval(() => waiting || timeline.drag || inTurn(() => ask("state"), true), 1000);
