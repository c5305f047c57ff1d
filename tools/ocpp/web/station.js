// One station: its connectors, its charges and its commands.

import { chargeTable } from "./charge.js";
import { commandList } from "./commands.js";
import { crumbs, fill, html, link, offsetPager, only, pager } from "./dom.js";
import {
  counted,
  DAY,
  kilowattHours,
  MINUTE,
  placeName,
  shifted,
  toMillisecond,
} from "./format.js";
import { healthBadge, notesOf, placeFilter, statusTone, timeAgo, timeOf } from "./parts.js";
import { formValues, go } from "./visit.js";

const CHARGES_BESIDE_COMMANDS = 5;
const CHARGES_PAGE_SIZE = 100;
const DEFAULT_DAYS = 90;

const RANGE = ["station", "from", "to", "connector", "evse"];
const COMMAND_FILTERS = ["method", "except", "outcome", "trigger_reason"];
const PAGING = ["cursor", "limit", "count_cap"];

const OUTCOMES = {
  "": "Any",
  problem: "Any problem",
  faulted: "Faulted",
  error: "Error",
  rejected: "Rejected",
  unanswered: "No response",
  ok: "Good",
};
const RECENT = { "1h": "Last hour", "1d": "Last day", "7d": "Last week" };

function field(parameters, name, label, attributes = {}) {
  const input = html("input", { name, value: parameters[name], ...attributes });
  return html(`label.field-${name}`, {}, label, input);
}

function commandFields(parameters) {
  const outcome = parameters.outcome ?? "";
  const options = Object.entries({ [outcome]: outcome, ...OUTCOMES }).map(([value, text]) =>
    html("option", { value, selected: value === outcome }, text),
  );
  return [
    field(parameters, "method", "Methods", { placeholder: "all, or A,B" }),
    html("label", {}, "Outcome", html("select", { name: "outcome" }, options)),
    field(parameters, "trigger_reason", "Trigger reason"),
  ];
}

function searchForm(parameters) {
  const submit = (event) => {
    event.preventDefault();
    go({ ...formValues(event.target), ...only(parameters, "view", "except") });
  };
  const number = { inputmode: "numeric" };
  const isFiltered = [
    "from",
    "to",
    "connector",
    "evse",
    "method",
    "outcome",
    "trigger_reason",
  ].some((name) => parameters[name]);

  // A phone has no room for the fields until they are wanted.
  return html(
    "details.search",
    { open: isFiltered || !matchMedia("(max-width: 800px)").matches },
    html("summary", {}, "Search"),
    html(
      "form",
      { id: "search", submit },
      field(parameters, "station", "Station", { required: true }),
      field(parameters, "from", "From (UTC)", { placeholder: "1h, or 2026-03-01" }),
      field(parameters, "to", "To (UTC)", { placeholder: "now, or 2026-03-01 14:30" }),
      field(parameters, "connector", "Connector", number),
      field(parameters, "evse", "EVSE", number),
      parameters.view !== "charges" && commandFields(parameters),
      html("button", { type: "submit" }, "Search"),
    ),
  );
}

function shortcuts(parameters) {
  const kept = only(parameters, ...RANGE, ...COMMAND_FILTERS, "view");
  const chip = (changes, text, isCurrent) =>
    link({ ...kept, ...changes }, text, { class: "chip", "aria-current": isCurrent && "true" });
  const hides = parameters.except === "Heartbeat";
  return html(
    "nav.links.shortcuts",
    { "aria-label": "Shortcuts" },
    Object.entries(RECENT).map(([from, text]) =>
      chip({ from, to: null }, text, parameters.from === from && !parameters.to),
    ),
    chip({ from: null, to: null }, "Latest 90 days", !parameters.from && !parameters.to),
    parameters.view !== "charges" &&
      chip({ except: hides ? null : "Heartbeat" }, "Hide heartbeats", hides),
  );
}

function connectorCard(item, connector) {
  const tone = item.health === "silent" ? "plain" : statusTone(connector.status);
  const detail = [connector.error_code, connector.info].filter(Boolean).join(": ");
  return link(
    { station: item.station, ...placeFilter(connector) },
    [
      html("span.faint", {}, placeName(connector)),
      html("b", {}, connector.status),
      detail && html("span.detail", {}, detail),
      html("span.faint", {}, "reported ", timeAgo(connector.reported_at)),
    ],
    { class: `connector card ${tone}` },
  );
}

function overview(item) {
  const { station, last_heard: heard } = item;
  const tallies = [
    [item.faults, "fault", "faulted"],
    [item.errors, "error", "error"],
    [item.rejections, "rejection", "rejected"],
  ]
    .filter(([count]) => count > 0)
    .map(([count, noun, outcome], place) => [
      place > 0 ? ", " : " In the last day: ",
      link({ station, from: "1d", outcome }, counted(count, noun)),
    ]);

  return [
    html(
      "p.lead",
      {},
      heard ? ["Last heard ", timeAgo(heard), ", at ", timeOf(heard), " UTC."] : "Never heard.",
      tallies.length > 0 && [tallies, "."],
    ),
    html(
      "div.connectors",
      {},
      item.connectors.map((connector) => connectorCard(item, connector)),
    ),
  ];
}

/** The range as the API takes it. It has 90 days even if the station's log is an old one. */
function rangeOf(parameters, item) {
  const range = only(parameters, ...RANGE);
  if (/^\d{4}[-/]?\d\d?[-/]?\d\d?$/.test(range.to ?? "")) {
    range.to += " 23:59:59.999";
  }

  const latest = item?.last_command;
  if (!range.from && !range.to && latest && Date.now() - Date.parse(latest) > DAY) {
    range.from = shifted(latest, -DEFAULT_DAYS * DAY).slice(0, 10);
  }
  return range;
}

function chargesSection(parameters, answer) {
  const { transactions, count } = answer;
  const range = only(parameters, ...RANGE);
  const total = `${counted(count, "charge")}, ${kilowattHours(answer.energy_wh)}`;
  const button = (target, text) => link(target, text, { class: "button" });
  const isWhole = parameters.view === "charges";
  return html(
    "section",
    { id: "charges" },
    html("h2", {}, "Charges"),
    isWhole
      ? offsetPager(
          { ...range, ...only(parameters, "view", "offset") },
          transactions.length,
          count,
          CHARGES_PAGE_SIZE,
          total,
        )
      : pager(
          html("span.count", {}, count > 0 ? total : "None in this search"),
          count > transactions.length && button({ ...range, view: "charges" }, "All charges"),
        ),
    transactions.length > 0 && chargeTable(parameters.station, transactions),
  );
}

// A link to one moment ends there, and what came next is often the point.
function laterLink(parameters) {
  const isMoment = /^\d{4}-\d\d-\d\d[T ][\d:.]{8,}Z?$/.test(parameters.to ?? "");
  const iso = isMoment && `${parameters.to.replace(" ", "T").replace("Z", "")}Z`;
  if (!iso || parameters.cursor || !(Date.parse(iso) < Date.now())) {
    return null;
  }
  const to = toMillisecond(shifted(iso, 10 * MINUTE));
  return link({ ...parameters, to }, "10 minutes later", { class: "button" });
}

function commandsSection(parameters, page) {
  const list = commandList(parameters, page, { extra: laterLink(parameters) });
  return list.length > 0 && html("section", {}, html("h2", {}, "Commands"), list);
}

export function stationView(all) {
  const parameters = only(all, ...RANGE, ...COMMAND_FILTERS, ...PAGING, "view", "offset", "mark");
  const { station } = parameters;
  const showsCommands = parameters.view !== "charges";
  const showsCharges =
    !showsCommands ||
    !["method", "outcome", "trigger_reason", "cursor", "mark"].some((name) => parameters[name]);
  const [health, summary, results] = [html("span"), html("div"), html("div")];

  async function load(ask) {
    const fleet = await ask("fleet", { station });
    const [item] = fleet.stations;
    fill(health, item ? healthBadge(item.health) : null);
    fill(summary, item && overview(item));

    const range = rangeOf(parameters, item);
    const paging = showsCommands
      ? { limit: CHARGES_BESIDE_COMMANDS }
      : { limit: CHARGES_PAGE_SIZE, offset: parameters.offset };
    const [charges, page] = await Promise.all([
      showsCharges && (item || !showsCommands) && ask("transactions", { ...range, ...paging }),
      showsCommands && ask("history", { ...range, ...only(all, ...COMMAND_FILTERS, ...PAGING) }),
    ]);
    fill(
      results,
      notesOf(parameters, fleet, page || charges),
      charges && chargesSection(parameters, charges),
      page && commandsSection(parameters, page),
    );
  }

  const nodes = [
    crumbs(...(showsCommands ? [] : [link({ station }, station)])),
    html("div.heading.tight", {}, html("h1", {}, station), health),
    summary,
    searchForm(parameters),
    shortcuts(parameters),
    results,
  ];
  return { title: station, nodes, load };
}
