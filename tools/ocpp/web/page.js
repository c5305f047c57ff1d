// The URL holds the whole state, so every view can be shared and the Back button works.
// Whatever comes from a log is set as textContent and never parsed as markup.

const DAY_MILLISECONDS = 86_400_000;
const DEEPEST_INDENT = 20;

const element = (id) => document.getElementById(id);
const main = document.querySelector("main");
const parameters = new URLSearchParams(location.search);

async function ask(path, query = "") {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}?${query}`, { headers });
  const answer = await response.json();

  element("login").hidden = response.status !== 401;
  if (response.status === 401) {
    throw new Error(token ? "That token is wrong." : "This server needs its token.");
  }
  if (!response.ok) {
    throw new Error(answer.error);
  }
  return answer;
}

// Works on the text, since JSON.parse would round long numbers and drop trailing zeros.
function indent(json) {
  let depth = 0;
  const lineBreak = () => "\n" + "  ".repeat(Math.min(Math.max(depth, 0), DEEPEST_INDENT));
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth += 1;
        return token + lineBreak();
      case "}":
      case "]":
        depth -= 1;
        return lineBreak() + token;
      case ",":
        return token + lineBreak();
      case ":":
        return ": ";
      default:
        return token;
    }
  });
}

function outcomeText({ outcome, response_ms: milliseconds }) {
  if (outcome === "unanswered") {
    return "no response";
  }
  const time = milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
  return outcome === "error" ? `error, ${time}` : time;
}

function commandRow(command, isLookup) {
  const row = element("command").content.firstElementChild.cloneNode(true);
  const set = (selector, text) => (row.querySelector(selector).textContent = text);
  const tags = [
    isLookup && command.station,
    command.evse_id !== null && `EVSE ${command.evse_id}`,
    command.connector_id !== null && `connector ${command.connector_id}`,
    command.trigger_reason,
  ];

  set("time", command.created_at.replace("T", " ").replace("Z", ""));
  set(".method", command.method);
  set(".tags", tags.filter(Boolean).join(" · "));
  set(".id", command.message_id);
  set(".outcome", outcomeText(command));
  row.querySelector(".outcome").classList.add(command.outcome);

  row.addEventListener("toggle", () => {
    set(".request", indent(command.request ?? ""));
    set(".response", command.response === null ? "none" : indent(command.response));
  });
  row.open = isLookup;
  return row;
}

function countLine({ commands, count }) {
  const grouped = (number) => number.toLocaleString("en-US");
  const totals = {
    exact: grouped(count.value),
    more_than: `more than ${grouped(count.value)}`,
    many: "many",
  };
  return `${grouped(commands.length)} of ${totals[count.kind]} results`;
}

function noteFor(page, isLookup) {
  if (page.count.kind === "many") {
    return "The search paused after 200,000 rows. Older goes on.";
  }
  if (page.commands.length === 0) {
    return isLookup ? "An id is kept for a day after its import." : "Try an earlier From.";
  }
  return parameters.has("cursor") ? "counted from this page on" : "";
}

function pointAt(link, cursor, isShown) {
  const target = new URLSearchParams(parameters);
  target.delete("cursor");
  if (cursor) {
    target.set("cursor", cursor);
  }
  link.href = `?${target}`;
  link.hidden = !isShown;
}

async function showCommands() {
  const isLookup = parameters.has("id");
  // Links pick up parameters of their own on the way through mail and chat.
  const fields = [...document.querySelectorAll("#search input, #lookup input")];
  const known = [...fields.map((input) => input.name), "cursor", "limit", "count_cap"];
  const query = new URLSearchParams([...parameters].filter(([name]) => known.includes(name)));
  const page = await ask(isLookup ? "lookup" : "history", query);

  document.title = `${parameters.get(isLookup ? "id" : "station")} · OCPP history`;
  element("count").textContent = countLine(page);
  element("note").textContent = noteFor(page, isLookup);
  element("commands").replaceChildren(...page.commands.map((row) => commandRow(row, isLookup)));
  pointAt(element("newest"), "", parameters.has("cursor"));
  for (const link of document.querySelectorAll(".older")) {
    pointAt(link, page.next_cursor, page.next_cursor !== "");
  }
  element("results").hidden = false;
}

// A log that was imported long after the fact lies outside the default range of 90 days.
function stationLink(station, day) {
  const target = new URLSearchParams({ station });
  if (Date.now() - Date.parse(day) > 89 * DAY_MILLISECONDS) {
    target.set("from", new Date(Math.max(Date.parse(day) - 90 * DAY_MILLISECONDS, 0)).toISOString().slice(0, 10));
  }
  return Object.assign(document.createElement("a"), { href: `?${target}`, textContent: station });
}

async function showStations() {
  const { stations } = await ask("stations");
  const names = Object.keys(stations).sort();
  element("start-note").textContent = names.length
    ? "Name a station above, or start with one of these."
    : "Nothing is stored yet. Run stationdb ocpp import FILE, or stationdb bench ocpp for a sample.";
  element("stations").replaceChildren(...names.map((name) => stationLink(name, stations[name])));
  element("station-names").replaceChildren(...names.map((name) => new Option(name)));
  element("start").hidden = false;
}

async function show() {
  main.ariaBusy = "true";
  element("problem").hidden = true;
  try {
    await (parameters.has("station") || parameters.has("id") ? showCommands() : showStations());
  } catch (error) {
    element("problem").textContent = error.message;
    element("problem").hidden = false;
  }
  main.ariaBusy = "false";
}

for (const form of [element("search"), element("lookup")]) {
  for (const input of form.querySelectorAll("input")) {
    input.value = parameters.get(input.name) ?? "";
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const filled = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
    location.search = new URLSearchParams(filled.filter(([, value]) => value !== ""));
  });
}

element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value.trim());
  show();
});

show();
