// A list of charges, and the view of one.

import { chart } from "./chart.js";
import { commandList } from "./commands.js";
import { badge, crumbs, fill, html, link, note, only, table } from "./dom.js";
import { grouped, kilowattHours, placeName, span } from "./format.js";
import { notesOf, placeFilter, timeOf } from "./parts.js";

const COMMANDS_PAGE_SIZE = 100;

// A driver, the vehicle or the backend meant these. Any other reason is worth a look.
const USUAL_STOPS = new Set([
  "Local",
  "Remote",
  "EVDisconnected",
  "StoppedByEV",
  "UnlockCommand",
  "SOCLimitReached",
  "EnergyLimitReached",
  "TimeLimitReached",
]);

function endBadge({ state, stop_reason: reason }, lead = "") {
  if (state === "ended") {
    return badge(USUAL_STOPS.has(reason) ? "plain" : "warn", lead + reason);
  }
  return state === "open"
    ? badge("busy", "Not ended", "No stop has been logged yet")
    : badge("warn", "No stop logged", "Another charge has begun in its place");
}

function duration(charge) {
  const { started_at: start, last_seen_at: end } = charge;
  return start ? span(Date.parse(end) - Date.parse(start)) : "–";
}

/** A time within the charge tells it from others with the same id. */
export function chargeTable(station, charges) {
  const right = { class: "number" };
  const headings = [
    "Charge",
    "Where",
    "Start",
    "End",
    ["Duration", right],
    ["Energy", right],
    "Stop reason",
  ];
  const rows = charges.map((charge) => [
    link(
      { station, transaction: charge.id, to: charge.started_at ?? charge.last_seen_at },
      charge.id,
      {
        class: "name",
      },
    ),
    placeName(charge),
    charge.started_at ? timeOf(charge.started_at) : "not logged",
    charge.ended_at && timeOf(charge.ended_at),
    duration(charge),
    kilowattHours(charge.energy_wh),
    endBadge(charge),
  ]);
  return table("charges", headings, rows);
}

function facts(station, charge, readings) {
  const peak = readings.reduce((most, { power_w: power }) => Math.max(most, power ?? -1), -1);
  const levels = readings.map((reading) => reading.soc_percent).filter((level) => level !== null);
  const place = placeName(charge);
  const items = {
    Energy: kilowattHours(charge.energy_wh),
    Duration: duration(charge),
    "Peak power": peak >= 0 && `${grouped(peak / 1000, 1)} kW`,
    Battery: levels.length > 0 && `${grouped(levels[0])} → ${grouped(levels.at(-1))} %`,
    Where: place && link({ station, ...placeFilter(charge), view: "charges" }, place),
    "Id tag": charge.id_tag,
  };
  return html(
    "dl.facts",
    {},
    Object.entries(items).map(
      ([name, value]) => value && html("div.card", {}, html("dt", {}, name), html("dd", {}, value)),
    ),
  );
}

function period({ started_at: start, ended_at: end, last_seen_at: seen }) {
  return html(
    "p.lead",
    {},
    start ? ["Started at ", timeOf(start)] : "Its start is not in the history",
    end ? [", and ended at ", timeOf(end)] : [", and was last seen at ", timeOf(seen)],
    " UTC.",
  );
}

// In OCPP 2 the meter values are part of the events, and so cannot be hidden.
function commandsSection(parameters, charge, page) {
  const showsAll = Boolean(parameters.meter);
  const last = page.commands.at(-1);
  const button = (target, text) => link(target, text, { class: "button" });
  const extra = [
    charge.evse_id === null &&
      button(
        { ...parameters, cursor: null, meter: showsAll ? null : "shown" },
        showsAll ? "Hide meter values" : "Show meter values",
      ),
    last &&
      button(
        { station: parameters.station, to: last.created_at, mark: last.command_id },
        "The station at this time",
      ),
  ];
  const list = commandList(parameters, page, { words: ["Start", "Later"], extra });
  return html(
    "section",
    {},
    html("h2", {}, "Commands"),
    list.length > 0 ? list : html("p.links", {}, extra),
  );
}

export function chargeView(all) {
  const which = only(all, "station", "transaction", "from", "to");
  const parameters = { ...which, ...only(all, "cursor", "meter") };
  const { station, transaction } = which;
  const [ending, results] = [html("span"), html("div")];

  async function load(ask) {
    const answer = await ask("transaction", which);
    const { transaction: charge, readings } = answer;
    const except = charge.evse_id === null && !all.meter && "MeterValues";
    const paging = { cursor: all.cursor, limit: COMMANDS_PAGE_SIZE };
    const page = await ask("history", { ...which, ...paging, except });
    fill(ending, endBadge(charge, "Stop reason: "));
    fill(
      results,
      period(charge),
      notesOf(parameters, answer),
      facts(station, charge, readings),
      chart(readings) ?? note("The station sent too few meter values for a chart."),
      commandsSection(parameters, charge, page),
    );
  }

  const title = `Charge ${transaction}`;
  const nodes = [
    crumbs(link({ station }, station), link({ station, view: "charges" }, "Charges")),
    html("div.heading.tight", {}, html("h1", {}, title), ending),
    results,
  ];
  return { title: `${title} · ${station}`, nodes, load };
}
