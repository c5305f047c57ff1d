// All stations, those in trouble first.

import { badge, fill, html, link, note, offsetPager, only, table } from "./dom.js";
import { counted, grouped, placeName } from "./format.js";
import { HEALTHS, healthBadge, notesOf, statusTone, timeAgo } from "./parts.js";
import { currentParameters, formValues, refine } from "./visit.js";

const PAGE_SIZE = 100;
const TYPING_MILLISECONDS = 200;
const FILTERS = ["name", "silent", "faulted", "health", "sort", "reverse", "offset"];

function tiles(parameters, totals) {
  const tile = (health, tone, name, count, meaning) =>
    link(
      { ...only(parameters, "name", "silent", "sort", "reverse"), health },
      [html("b", {}, grouped(count)), name],
      {
        class: `tile card ${count > 0 ? tone : "plain"}`,
        title: meaning,
        "aria-current": (parameters.health ?? null) === health && "true",
      },
    );
  const total = Object.values(totals).reduce((sum, count) => sum + count);
  return [
    tile(null, "all", "All", total),
    Object.entries(HEALTHS).map(([health, { tone, name, meaning }]) =>
      tile(health, tone, name, totals[health], meaning),
    ),
  ];
}

function sorter(parameters, sort, text, attributes = {}) {
  const isSorted = (parameters.sort ?? "health") === sort;
  const reverse = isSorted && !parameters.reverse ? "true" : null;
  return [
    link({ ...parameters, sort, reverse, offset: null }, text),
    { ...attributes, "aria-sort": isSorted && (reverse ? "ascending" : "descending") },
  ];
}

// Connector 0 is the station as a whole, which is only news when it is out of order.
function connectorBadges({ connectors, health }) {
  const shown = connectors.filter((item) => item.connector_id !== 0 || item.status !== "Available");
  return (shown.length > 0 ? shown : connectors).map((connector) =>
    badge(
      health === "silent" ? "plain" : statusTone(connector.status),
      [html("b", {}, placeName(connector).replace(/^\w+ /, "#")), " ", connector.status],
      [placeName(connector), connector.error_code].filter(Boolean).join(": "),
    ),
  );
}

function lastProblem({ station, connectors, last_problem: problem }) {
  const faulted = connectors.find((connector) => connector.status === "Faulted");
  const time = problem?.created_at ?? faulted?.reported_at;
  const text = problem ? (problem.reason ?? problem.method) : (faulted?.error_code ?? "Faulted");
  return time && [link({ station, to: time }, text), " ", html("span.faint", {}, timeAgo(time))];
}

function stationRow(item) {
  const { station } = item;
  const tally = (count, outcome) =>
    count > 0 && link({ station, from: "1d", outcome }, grouped(count));
  return [
    link({ station }, station, { class: "name", title: station }),
    healthBadge(item.health),
    item.connectors.length > 0 && html("span.badges", {}, connectorBadges(item)),
    timeAgo(item.last_heard),
    tally(item.faults, "faulted"),
    tally(item.errors, "error"),
    tally(item.rejections, "rejected"),
    lastProblem(item),
  ];
}

function stationTable(parameters, { stations, count }) {
  const ofLastDay = { class: "number", title: "In the last 24 hours" };
  const headings = [
    sorter(parameters, "name", "Station"),
    sorter(parameters, "health", "Health"),
    "Connectors",
    sorter(parameters, "heard", "Last heard"),
    sorter(parameters, "faults", "Faults", ofLastDay),
    sorter(parameters, "errors", "Errors", ofLastDay),
    sorter(parameters, "rejections", "Rejected", ofLastDay),
    "Latest problem",
  ];
  const noun = `${counted(count, "station")}. Faults, errors and rejections are of the last day.`;
  return [
    table("stations", headings, stations.map(stationRow)),
    offsetPager(parameters, stations.length, count, PAGE_SIZE, noun),
  ];
}

// A history that awaits its backfill can still be searched, station by station.
async function someStations(ask) {
  const { stations } = await ask("stations", {});
  const links = Object.keys(stations)
    .sort()
    .map((station) => link({ station, to: stations[station] }, station, { class: "button" }));
  return [
    html("p", {}, "Until then, start with one of these, or with a name in the address."),
    html("nav.links", { id: "sample" }, links),
  ];
}

function nothingStored() {
  return html(
    "section.card.empty",
    {},
    html("h2", {}, "Nothing is stored yet"),
    html("p", {}, "Import a log, and its stations appear here:"),
    html("pre", {}, "stationdb ocpp import FILE"),
    html("p", {}, "Or look at a made-up fleet first:"),
    html("pre", {}, "stationdb ocpp demo\nstationdb ocpp serve --keyspace ocpp_demo"),
  );
}

function filterForm(parameters) {
  let timer;
  const apply = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    const send = () =>
      form.isConnected &&
      refine({ ...only(currentParameters(), ...FILTERS), ...formValues(form), offset: null });
    timer = setTimeout(send, event.type === "input" ? TYPING_MILLISECONDS : 0);
  };

  const spans = new Set(["", "15m", "1h", "1d", "7d", parameters.silent ?? ""]);
  const option = (value) =>
    html(
      "option",
      { value, selected: value === (parameters.silent ?? "") },
      value ? `Not heard for ${value}` : "Heard at any time",
    );
  const form = html(
    "form",
    { id: "filter", input: apply, submit: apply },
    html("input", {
      name: "name",
      type: "search",
      value: parameters.name,
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
    }),
    html("select", { name: "silent", "aria-label": "Last heard" }, [...spans].map(option)),
  );
  return form;
}

export function fleetView(initial) {
  const summary = html("nav.tiles", { "aria-label": "Health" });
  const results = html("div");

  async function load(ask, all) {
    const parameters = only(all, ...FILTERS);
    const answer = await ask("fleet", { ...parameters, limit: PAGE_SIZE });
    const isEmpty = Object.values(answer.totals).every((count) => count === 0);

    let list = answer.count > 0 && stationTable(parameters, answer);
    if (isEmpty) {
      list = answer.notes ? await someStations(ask) : nothingStored();
    }
    fill(summary, !isEmpty && tiles(parameters, answer.totals));
    fill(
      results,
      notesOf(parameters, answer),
      list || note("No station passes these filters. ", link({}, "Show all")),
    );
  }

  const heading = html("div.heading", {}, html("h1", {}, "Stations"), filterForm(initial));
  return { title: "Stations", nodes: [heading, summary, results], load, refreshes: true };
}
