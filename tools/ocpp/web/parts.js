// What several views show: times, states and the server's notes.

import { badge, html, link, note } from "./dom.js";
import { ago, localTime, toSecond } from "./format.js";

export const HEALTHS = {
  faulted: { tone: "bad", name: "Faulted", meaning: "A connector is faulted now" },
  silent: { tone: "warn", name: "Silent", meaning: "Not heard for an hour, or two heartbeats" },
  errors: { tone: "mild", name: "Had errors", meaning: "A fault or an error in the last day" },
  ok: { tone: "good", name: "OK", meaning: "None of those" },
};

export function healthBadge(health) {
  const { tone, name, meaning } = HEALTHS[health];
  return badge(tone, name, meaning);
}

export function statusTone(status) {
  if (status === "Faulted") {
    return "bad";
  }
  if (status === "Unavailable") {
    return "plain";
  }
  return status === "Available" ? "good" : "busy";
}

export function timeOf(iso, text = toSecond(iso)) {
  return html("time", { datetime: iso, title: localTime(iso) }, text);
}

export function timeAgo(iso) {
  return iso ? html("time", { datetime: iso, title: `${toSecond(iso)} UTC` }, ago(iso)) : "never";
}

/** What picks a connector. OCPP 2 numbers its connectors anew in each EVSE. */
export function placeFilter({ evse_id: evse, connector_id: connector }) {
  return evse === null ? { connector } : { evse };
}

function remedies(item, parameters) {
  const rest = { ...parameters, cursor: null };
  switch (item.kind) {
    case "unknown_station":
      return item.stations.map((station) => link({ ...rest, station }, station));
    case "absent_method":
      return item.methods.map((method) => {
        const named = parameters.method.split(",").map((name) => name.trim());
        const methods = named.map((name) => (name === item.method ? method : name));
        return link({ ...rest, method: methods.join(",") }, method);
      });
    case "future":
      return [link({ ...rest, to: item.latest.slice(0, 10) }, "Show them")];
    case "out_of_range":
    case "other_charges":
      return item.latest
        ? [link({ ...rest, from: null, to: item.latest.slice(0, 10) }, "Go there")]
        : [];
    case "filtered":
      return [link({ station: rest.station, from: rest.from, to: rest.to }, "Clear the filters")];
    default:
      return [];
  }
}

/** The notes of these answers, each once, with links to what exists instead. */
export function notesOf(parameters, ...answers) {
  const notes = answers.flatMap((answer) => answer?.notes ?? []);
  return [...new Map(notes.map((item) => [item.text, item])).values()].map((item) => {
    const text = item.text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, toSecond);
    const links = remedies(item, parameters);

    // Names that the text lists become links where they stand.
    const list = (item.stations ?? item.methods ?? []).join(", ");
    const place = list ? text.lastIndexOf(list) : -1;
    if (place < 0) {
      return note(text, " ", html("span.links", {}, links));
    }
    const listed = links.map((anchor, index) => [index > 0 && ", ", anchor]);
    return note(text.slice(0, place), listed, text.slice(place + list.length));
  });
}
