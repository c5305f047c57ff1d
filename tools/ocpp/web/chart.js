// A charge's power and energy, one above the other, over one time axis.

import { fill, html, svg } from "./dom.js";
import { DAY, grouped, HOUR, MINUTE, toSecond } from "./format.js";

const PANEL_HEIGHT = 150;
const PANEL_GAP = 42;
const MARGIN = { top: 26, right: 14, bottom: 26, left: 44 };
const TICK_WIDTH = 64;
const MOST_DOTS = 40;
const TIME_STEPS = [
  ...[1, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
];

/** [time, thousands] for each reading that has this value. */
function pointsOf(readings, name) {
  return readings
    .filter((reading) => reading[name] !== null)
    .map((reading) => [Date.parse(reading.time), reading[name] / 1000]);
}

// Over less than half a minute, a register that counts whole Wh says little of the power.
function averagePower(energy) {
  const steps = [];
  let [fromTime, fromKwh] = energy[0] ?? [];
  for (const [time, kwh] of energy) {
    if (time - fromTime >= MINUTE / 2) {
      const power = Math.max((kwh - fromKwh) / ((time - fromTime) / HOUR), 0);
      steps.push([fromTime, power], [time, power]);
      [fromTime, fromKwh] = [time, kwh];
    }
  }
  return steps;
}

function seriesOf(readings) {
  const energy = pointsOf(readings, "energy_wh");
  const measured = pointsOf(readings, "power_w");
  const power =
    measured.length > 1
      ? { title: "Power, kW", points: measured }
      : { title: "Power, kW, averaged from the energy", points: averagePower(energy) };
  return [
    { ...power, kind: "power" },
    { title: "Energy, kWh", points: energy, kind: "energy" },
  ].filter(({ points }) => points.length > 1);
}

/** Round values that take in the points and zero. */
function valueTicks(points) {
  const low = points.reduce((least, [, value]) => Math.min(least, value), 0);
  const high = points.reduce((most, [, value]) => Math.max(most, value), 0) || 1;
  const rough = (high - low) / 4;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough * 0.999);
  const first = Math.floor(low / step);
  const values = Array.from(
    { length: Math.ceil(high / step) - first + 1 },
    (_, n) => (first + n) * step,
  );
  return { values, decimals: Math.max(0, -Math.floor(Math.log10(step))) };
}

function timeTicks(start, end, width) {
  const rough = (end - start) / Math.max(width / TICK_WIDTH, 2);
  const step = TIME_STEPS.find((size) => size >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    const date = new Date(time);
    const day = date.toLocaleDateString("en-US", {
      month: "short",
      day: "numeric",
      timeZone: "UTC",
    });
    const clock = date.toISOString().slice(11, step < MINUTE ? 19 : 16);
    ticks.push([time, time % DAY === 0 ? day : clock]);
  }
  return ticks;
}

function panel({ title, points, kind }, top, x, right) {
  const { values, decimals } = valueTicks(points);
  const y = (value) => top + PANEL_HEIGHT * (1 - (value - values[0]) / (values.at(-1) - values[0]));
  const line = points.map(([time, value]) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`);
  const floor = [points.at(-1), points[0]].map(([time]) => `${x(time)},${y(0)}`);

  return svg(
    "g",
    { class: kind },
    svg("text", { class: "title", x: MARGIN.left, y: top - 10 }, title),
    values.map((value) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
      svg(
        "text",
        { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" },
        grouped(value, decimals),
      ),
    ]),
    svg("polygon", { points: [...line, ...floor].join(" ") }),
    svg("polyline", { points: line.join(" ") }),
    points.length <= MOST_DOTS &&
      points.map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: 2.5 })),
  );
}

function describe(reading) {
  const parts = [
    `${toSecond(reading.time)} UTC`,
    reading.power_w !== null && `${grouped(reading.power_w / 1000, 2)} kW`,
    reading.energy_wh !== null && `${grouped(reading.energy_wh / 1000, 2)} kWh`,
    reading.soc_percent !== null && `${grouped(reading.soc_percent)} %`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function bottomOf(series) {
  return MARGIN.top + series.length * (PANEL_HEIGHT + PANEL_GAP) - PANEL_GAP;
}

function draw(readings, series, width, caption) {
  const times = readings.map((reading) => Date.parse(reading.time));
  const [start, end, right] = [times[0], times.at(-1), width - MARGIN.right];
  const x = (time) => MARGIN.left + ((right - MARGIN.left) * (time - start)) / (end - start);
  const bottom = bottomOf(series);

  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom, visibility: "hidden" });
  let chosen = readings.length - 1;
  const choose = (place) => {
    chosen = Math.min(Math.max(place, 0), readings.length - 1);
    cursor.setAttribute("transform", `translate(${x(times[chosen])})`);
    cursor.setAttribute("visibility", "visible");
    fill(caption, describe(readings[chosen]));
  };
  const point = (event) => {
    const left = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const distance = (place) => Math.abs(x(times[place]) - left);
    choose(times.reduce((best, _, place) => (distance(place) < distance(best) ? place : best), 0));
  };
  const step = ({ key }) => choose(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));

  return svg(
    "svg",
    {
      width,
      height: bottom + MARGIN.bottom,
      role: "img",
      tabindex: 0,
      "aria-label": `${series.map(({ title }) => title).join(" and ")}. Arrow keys step through it.`,
      pointermove: point,
      pointerdown: point,
      keydown: step,
    },
    series.map((one, place) =>
      panel(one, MARGIN.top + place * (PANEL_HEIGHT + PANEL_GAP), x, right),
    ),
    timeTicks(start, end, right - MARGIN.left).map(([time, label]) =>
      svg(
        "text",
        { x: Math.min(x(time), width - 24), y: bottom + 18, "text-anchor": "middle" },
        label,
      ),
    ),
    cursor,
  );
}

/** Null if there is nothing to draw. It is drawn at its real width, so its text stays readable. */
export function chart(readings) {
  const series = seriesOf(readings);
  if (series.length === 0) {
    return null;
  }

  const caption = html(
    "figcaption",
    { "aria-live": "polite" },
    "Point at the chart for a reading.",
  );
  const canvas = html("div");
  canvas.style.height = `${bottomOf(series) + MARGIN.bottom}px`;
  new ResizeObserver(() => {
    if (canvas.clientWidth > 0) {
      fill(canvas, draw(readings, series, canvas.clientWidth, caption));
    }
  }).observe(canvas);
  return html("figure.card", { id: "chart" }, canvas, caption);
}
