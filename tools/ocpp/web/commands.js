// A list of commands, and the view of those that have one message id.

import { crumbs, fill, html, link, note, only, pager } from "./dom.js";
import { counted, grouped, indent, placeName, toMillisecond } from "./format.js";
import { timeOf } from "./parts.js";
import { recalled, remember } from "./visit.js";

const TONES = { ok: "good", sent: "faint", unanswered: "warn", rejected: "warn" };
const ARROWS = { station: ["↑", "From the station"], backend: ["↓", "From the backend"] };

/** The few values of a request that tell it from others of its method. */
function gist(command) {
  let request;
  try {
    request = JSON.parse(command.request) ?? {};
  } catch {
    return [];
  }

  const values = [
    request.status ?? request.connectorStatus ?? request.eventType,
    request.idTag ?? request.idToken?.idToken,
    request.key,
    request.reason ?? request.type ?? request.requestedMessage ?? request.messageId,
  ];
  return values.filter((value) => typeof value === "string");
}

function outcomeText({ verdict, reason, response_ms: milliseconds }) {
  switch (verdict) {
    case "ok":
      return milliseconds < 1000 ? `${milliseconds} ms` : `${grouped(milliseconds / 1000, 1)} s`;
    case "unanswered":
      return "no response";
    case "sent":
      return "needs no response";
    default:
      return reason?.includes(verdict) || reason?.toLowerCase() === verdict
        ? reason.replace(/^./, (letter) => letter.toLowerCase())
        : [verdict, reason].filter(Boolean).join(": ");
  }
}

function payloads(command) {
  const block = (heading, name, text) =>
    html("section", {}, html("h3", {}, heading), html(`pre.${name}`, {}, text));
  const { station, created_at: time, transaction_id: transaction } = command;
  return [
    html(
      "div.payloads",
      {},
      block("Request", "request", indent(command.request ?? "")),
      block("Response", "response", command.response === null ? "none" : indent(command.response)),
      command.result_error &&
        block("The result's refusal", "refusal", indent(command.result_error)),
    ),
    html(
      "p.links",
      {},
      link({ station, to: time, mark: command.command_id }, "The station at this time", {
        class: "at-time",
      }),
      transaction && link({ station, transaction, to: time }, `Charge ${transaction}`),
      link({ id: command.message_id }, "Look up its id"),
    ),
  ];
}

function commandRow(command, { namesStation, isMarked, isOpen }) {
  const { station, created_at: time, command_id: key } = command;
  const [arrow, sender] = ARROWS[command.sender] ?? ["", null];
  const tags = [placeName(command), ...gist(command), command.trigger_reason].filter(Boolean);
  const body = html("div.body");
  const row = html(
    isMarked ? "details.marked" : "details",
    { open: recalled("open")?.[key] ?? isOpen },
    html(
      "summary",
      {},
      timeOf(time, toMillisecond(time)),
      html("span.method", {}, html("span.arrow", { title: sender }, arrow), command.method),
      html(
        "span.tags",
        {},
        namesStation && [link({ station, to: time, mark: key }, station), tags.length > 0 && " · "],
        tags.join(" · "),
      ),
      html("span.id", {}, command.message_id),
      html(`span.outcome.${TONES[command.verdict] ?? "bad"}`, {}, outcomeText(command)),
    ),
    body,
  );

  // A row that starts open is filled at once, since the page's height decides where Back scrolls.
  const fillIfOpen = () => row.open && !body.hasChildNodes() && fill(body, payloads(command));
  fillIfOpen();
  row.addEventListener("toggle", () => {
    fillIfOpen();
    if (row.isConnected && row.open !== (recalled("open")?.[key] ?? isOpen)) {
      remember({ open: { ...recalled("open"), [key]: row.open } });
    }
  });
  return row;
}

function countLine({ commands, count }) {
  const totals = {
    exact: counted(count.value, "result"),
    more_than: `more than ${counted(count.value, "result")}`,
    many: "many results",
  };
  return `${grouped(commands.length)} of ${totals[count.kind]}`;
}

/** `words` name the links to the first page and to the next. `extra` stands beside them. */
export function commandList(parameters, page, options = {}) {
  const { namesStation = false, words = ["Newest", "Older"], extra = null } = options;
  const pageLink = (cursor, text, kind) =>
    link({ ...parameters, cursor }, text, { class: `button ${kind}` });
  const links = () => [
    parameters.cursor && pageLink(null, words[0], "first"),
    page.next_cursor && pageLink(page.next_cursor, words[1], "onward"),
  ];
  if (page.commands.length === 0 && !page.next_cursor && !parameters.cursor) {
    return [];
  }

  const rows = page.commands.map((command) => {
    const isMarked = command.command_id === parameters.mark;
    const isOpen = isMarked || (namesStation && page.commands.length <= 3);
    return commandRow(command, { namesStation, isMarked, isOpen });
  });
  const status = [
    html("span", { id: "count" }, countLine(page)),
    parameters.cursor && ", counted from this page on",
    page.count.kind === "many" && ". The search paused after 200,000 rows.",
  ];
  return [
    pager(html("span.count", {}, status), extra, links()),
    rows.length > 0 && html("div.card", { id: "commands" }, rows),
    rows.length > 10 && pager(html("span"), links()),
  ];
}

export function lookupView(all) {
  const parameters = only(all, "id", "station", "cursor", "limit", "count_cap");
  const results = html("div");

  async function load(ask) {
    const page = await ask("lookup", parameters);
    const isMissing = page.commands.length === 0 && !parameters.cursor;
    fill(
      results,
      isMissing &&
        note(
          "This id was not found. An id can be looked up for a day after its import, and must ",
          "match exactly. For an older command, search its station around that time.",
        ),
      commandList(parameters, page, { namesStation: true }),
    );
  }

  const title = `Message id ${parameters.id}`;
  return { title, nodes: [crumbs(), html("h1", {}, title), results], load };
}
