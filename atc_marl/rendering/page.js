"use strict";
// Text from the scenario reaches the page only through textContent and fillText.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const ALARM = "#d7191c", INK = "#333";
const KINDS = { intrusion: "Too close", area: "In an area", outside: "Outside" };
const PLOT = { left: 80, right: 20, top: 22, height: 66, lane: 13 };
const view = { x: 0, y: 0, pxPerNm: 1 };
let now = 0, selected = 0, lastFrameMs = null;

const clock = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const element = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent }, more);
const isFlying = (craft) => craft.entry_s <= now && now <= craft.entry_s + craft.score.flight_time_s;
const length = (nm) => (nm < 1 ? `${Math.round(nm * 1852)} m` : `${+nm.toFixed(1)} NM`);
const toScreen = ([x, y]) => [
  $("map").clientWidth / 2 + (x - view.x) * view.pxPerNm,
  $("map").clientHeight / 2 - (y - view.y) * view.pxPerNm,
];

function position(craft, second) {
  const step = clamp((second - craft.entry_s) / data.stride_s, 0, craft.track.length - 1);
  const a = craft.track[Math.floor(step)], b = craft.track[Math.ceil(step)];
  return a.map((value, axis) => value + (b[axis] - value) * (step % 1));
}

function stretch(craft, from, to) {
  const [first, last] = [from, to].map((second) => Math.max(0, second - craft.entry_s) / data.stride_s);
  const between = craft.track.slice(Math.ceil(first), Math.floor(last) + 1);
  return [position(craft, from), ...between, position(craft, to)];
}

// A flight can end before its first decision, and then has no rows.
const atDecision = (craft, rows) =>
  rows[clamp(Math.floor((now - craft.first_decision_s) / data.interval_s), 0, rows.length - 1)] ?? [];

function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.lineJoin = "round";
  return pen;
}

function paint(pen, trace, { fill, stroke, width = 1 }) {
  pen.beginPath();
  trace();
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
  if (fill) pen.fill("evenodd");
  if (stroke) pen.stroke();
}
const lines = (pen, paths, style) =>
  paint(pen, () => paths.forEach((path) => path.forEach((p, k) => (k ? pen.lineTo(...p) : pen.moveTo(...p)))), style);
const circle = (pen, centre, radiusNm, style) =>
  paint(pen, () => pen.arc(...toScreen(centre), radiusNm * view.pxPerNm, 0, 2 * Math.PI), style);
function label(pen, text, x, y, fillStyle = INK, textAlign = "left") {
  Object.assign(pen, { fillStyle, textAlign }).fillText(text, x, y);
}

function drawAircraft(pen, craft, i, isAlarmed) {
  const here = position(craft, now), [x, y] = toScreen(here), colour = isAlarmed ? ALARM : craft.colour;
  if (isFlying(craft)) {
    circle(pen, here, data.separation_nm / 2, { stroke: colour, width: i === selected ? 2 : 1 });
    const heading = ((atDecision(craft, craft.states)[0] ?? 0) * Math.PI) / 180, sin = Math.sin(heading), cos = Math.cos(heading);
    const dart = [[0, 7], [5, -6], [0, -3], [-5, -6]].map(([r, f]) => [x + r * cos + f * sin, y + r * sin - f * cos]);
    lines(pen, [dart], { fill: colour });
  }
  if (i === selected || (isFlying(craft) && (data.aircraft.length <= 60 || view.pxPerNm > 4))) {
    label(pen, craft.callsign, x + 10, y - 10, colour);
  }
}

function drawMap() {
  const pen = cleared($("map"));
  for (const { is_sector, rings, heights, middle } of data.regions) {
    const style = is_sector ? { fill: "#f6f8fb", stroke: INK } : { fill: "#c9ced6b0", stroke: "#8a919c" };
    lines(pen, rings.map((ring) => ring.map(toScreen)), style);
    if (data.regions.length <= 60) label(pen, heights, ...toScreen(middle), "#555", "center");
  }
  lines(pen, data.routes.map((route) => route.map(toScreen)), { stroke: "#c9ced6" });
  label(pen, data.wind, 14, 20);
  const goals = new Set();
  data.aircraft.forEach((craft, i) => {
    const fill = !goals.has(`${craft.goal}`) && craft.colour + "38";
    goals.add(`${craft.goal}`);
    circle(pen, craft.goal, data.goal_radius_nm, { fill, stroke: i === selected && craft.colour });
    lines(pen, [stretch(craft, 0, now).map(toScreen)], { stroke: craft.colour, width: i === selected ? 2.5 : 1.2 });
  });
  const alarmed = new Set();
  for (const { aircraft, first_s, last_s } of data.violations.filter((v) => v.first_s <= now)) {
    const paths = aircraft.map((i) => stretch(data.aircraft[i], first_s, Math.min(now, last_s + 1)).map(toScreen));
    lines(pen, paths, { stroke: ALARM + "c0", width: 4 });
    if (now < last_s + 1) aircraft.forEach((i) => alarmed.add(i));
  }
  data.aircraft.forEach((craft, i) => drawAircraft(pen, craft, i, alarmed.has(i)));
  const unitNm = view.pxPerNm > 140 ? 1 / 1852 : 1, most = 140 / view.pxPerNm / unitNm;
  const power = 10 ** Math.floor(Math.log10(most));
  const barNm = unitNm * power * [5, 2, 1].find((step) => step * power <= most);
  const y = $("map").clientHeight - 14, end = 14 + barNm * view.pxPerNm;
  lines(pen, [[[14, y - 5], [14, y], [end, y], [end, y - 5]]], { stroke: INK });
  label(pen, length(barNm), (14 + end) / 2, y - 6, INK, "center");
}

const plotWidth = () => $("timeline").clientWidth - PLOT.left - PLOT.right;

function drawTimeline() {
  const pen = cleared($("timeline")), bottom = PLOT.top + PLOT.height;
  const x = (second) => PLOT.left + (plotWidth() * second) / Math.max(data.duration_s, 1);
  const y = (nm) => bottom - (PLOT.height * nm) / data.plotted_nm;
  label(pen, `Closest pair, up to ${length(data.plotted_nm)}`, PLOT.left, 14);
  for (const nm of [0, data.separation_nm, data.plotted_nm]) {
    const stroke = nm === data.separation_nm ? ALARM : "#d5d9df";
    lines(pen, [[[x(0), y(nm)], [x(data.duration_s), y(nm)]]], { stroke });
    label(pen, nm ? length(nm) : "0", PLOT.left - 6, y(nm) + 4, INK, "right");
  }
  lines(pen, [data.closest_nm.map((nm, second) => [x(second), y(nm)])], { stroke: "#0077bb", width: 1.5 });
  Object.keys(KINDS).forEach((kind, lane) => {
    const top = bottom + 8 + lane * PLOT.lane;
    label(pen, KINDS[kind], PLOT.left - 6, top + 10, INK, "right");
    pen.fillStyle = "#f0f2f5";
    pen.fillRect(x(0), top, plotWidth(), PLOT.lane - 2);
    pen.fillStyle = ALARM + "b0";
    for (const v of data.violations.filter((v) => v.kind === kind)) {
      pen.fillRect(x(v.first_s), top, Math.max(2, x(v.last_s) - x(v.first_s)), PLOT.lane - 2);
    }
  });
  const tickS = [10, 30, 60, 120, 300, 600, 1800, 3600, 14400].find((s) => x(s) - x(0) > 70) ?? 86400;
  for (let s = 0; s <= data.duration_s; s += tickS) label(pen, clock(s), x(s), 147, "#555", "center");
  lines(pen, [[[x(now), PLOT.top - 3], [x(now), 136]]], { stroke: INK });
}

function showDetails() {
  const craft = data.aircraft[selected], score = craft.score;
  const [heading, tas, altitude] = atDecision(craft, craft.states), [toHeading, toCas] = atDecision(craft, craft.commands);
  const [x, y] = position(craft, now);
  const flying = {
    "Heading, selected": `${heading}°, ${toHeading}°`,
    "TAS, selected CAS": `${tas} kt, ${toCas} kt`,
    Altitude: `${altitude} ft`,
    "To the goal": length(Math.hypot(craft.goal[0] - x, craft.goal[1] - y)),
  };
  const rows = {
    ...(isFlying(craft) && craft.states.length ? flying : {}),
    ...(craft.entry_s ? { "Enters at": clock(craft.entry_s) } : {}),
    [score.arrived ? "Arrives at" : "Does not arrive; ends at"]: clock(craft.entry_s + score.flight_time_s),
    Intrusions: `${score.intrusion_events} (${score.intrusion_time_s} s)`,
    "Area entries": `${score.area_events} (${score.area_time_s} s)`,
    "Sector exits": `${score.exit_events} (${score.outside_time_s} s)`,
  };
  $("selected").textContent = `${craft.callsign} (${craft.type})`;
  $("details").replaceChildren(...Object.entries(rows).map((cells) => {
    const row = element("tr");
    row.append(...cells.map((cell) => element("td", cell)));
    return row;
  }));
  [...$("fleet").children].forEach((button, i) => button.setAttribute("aria-pressed", i === selected));
}

function show(second = now, craft = selected) {
  now = clamp(second, 0, data.duration_s);
  selected = craft;
  $("scrub").value = Math.floor(now);
  $("clock").textContent = `${clock(now)} / ${clock(data.duration_s)}`;
  drawMap();
  drawTimeline();
  showDetails();
}

function fit() {
  const points = [...data.regions.flatMap((r) => r.rings[0]), ...data.aircraft.flatMap((a) => [a.goal, ...a.track])];
  const [[west, east], [south, north]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((pick) => points.reduce((best, p) => pick(best, p[axis]), points[0][axis])));
  const padNm = 2 * Math.max(data.separation_nm, data.goal_radius_nm), { clientWidth, clientHeight } = $("map");
  const pxPerNm = 0.95 * Math.min(clientWidth / (east - west + padNm), clientHeight / (north - south + padNm));
  Object.assign(view, { x: (west + east) / 2, y: (south + north) / 2, pxPerNm });
  show();
}

function zoom(factor, rightPx = 0, downPx = 0) {
  const pxPerNm = clamp(view.pxPerNm * factor, 0.01, 1e4), change = 1 / view.pxPerNm - 1 / pxPerNm;
  Object.assign(view, { x: view.x + rightPx * change, y: view.y - downPx * change, pxPerNm });
  show();
}

function setPlaying(isPlaying) {
  lastFrameMs = isPlaying ? performance.now() : null;
  $("play").textContent = isPlaying ? "Pause" : "Play";
  if (isPlaying) requestAnimationFrame(advance);
}

function advance() {
  if (lastFrameMs === null) return;
  show(now + ((performance.now() - lastFrameMs) / 1000) * $("speed").value);
  setPlaying(now < data.duration_s);
}

$("title").textContent = document.title = data.title;
$("scrub").max = data.duration_s;
data.aircraft.forEach((craft, i) => {
  const button = element("button", craft.callsign, { onclick: () => show(now, i) });
  button.style.color = craft.colour;
  $("fleet").append(button);
});
for (const { kind, aircraft, first_s, last_s } of data.violations) {
  const who = aircraft.map((i) => data.aircraft[i].callsign).join(" and ");
  const text = `${clock(first_s)}–${clock(last_s)} ${KINDS[kind]}: ${who}`;
  $("violations").append(element("button", text, { onclick: () => show(first_s, aircraft[0]) }));
}
if (!data.violations.length) $("violations").textContent = "None";

$("play").onclick = () => {
  if (now === data.duration_s) now = 0;
  setPlaying(lastFrameMs === null);
};
$("scrub").oninput = (event) => show(+event.target.value);
$("zoom-in").onclick = () => zoom(1.5);
$("zoom-out").onclick = () => zoom(1 / 1.5);
$("fit").onclick = onresize = fit;
$("timeline").onpointerdown = $("timeline").onpointermove = (event) => {
  if (event.buttons) show(((event.offsetX - PLOT.left) / plotWidth()) * data.duration_s);
};
$("map").addEventListener("wheel", (event) => {
  event.preventDefault();
  const { clientWidth, clientHeight } = $("map");
  zoom(1.0015 ** -event.deltaY, event.offsetX - clientWidth / 2, event.offsetY - clientHeight / 2);
}, { passive: false });
$("map").onpointermove = (event) => {
  if (!event.buttons) return;
  view.x -= event.movementX / view.pxPerNm;
  view.y += event.movementY / view.pxPerNm;
  show();
};
$("map").onclick = ({ offsetX, offsetY }) => {
  const gaps = data.aircraft.map((craft) => {
    const [x, y] = toScreen(position(craft, now));
    return Math.hypot(x - offsetX, y - offsetY);
  });
  if (Math.min(...gaps) < 20) show(now, gaps.indexOf(Math.min(...gaps)));
};
fit();
