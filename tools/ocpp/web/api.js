// Asks the server, and turns each way of failing into words.

import { address } from "./dom.js";

const REMEMBERED_ANSWERS = 60;
const HEALTH_TIMEOUT_MILLISECONDS = 2000;

const DATABASE_DOWN = [
  "The database does not answer.",
  "Check that it is running, and that stationdb ocpp serve can reach it.",
];
const SERVER_DOWN = [
  "The history's server does not answer.",
  "Check your connection, and that stationdb ocpp serve is running.",
];

/** `kind` is "token", "outage" or "mistake". An outage may pass by itself. */
export class Problem extends Error {
  constructor(kind, [message, advice], detail) {
    super(message);
    Object.assign(this, { kind, advice, detail });
  }
}

const answers = new Map();

function authorization() {
  const token = sessionStorage.getItem("token");
  // No token has other characters, and fetch would refuse to send them.
  return token && /^[!-~]+$/.test(token) ? { Authorization: `Bearer ${token}` } : {};
}

function problemOf(status, error) {
  if (status === 401) {
    const hasToken = sessionStorage.getItem("token") !== null;
    sessionStorage.removeItem("token");
    return new Problem("token", [
      hasToken ? "That token is wrong." : "This server needs its token.",
    ]);
  }
  if (typeof error !== "string") {
    return new Problem("outage", SERVER_DOWN, `Something on the way answered with HTTP ${status}.`);
  }
  if (status === 503) {
    return new Problem("outage", DATABASE_DOWN, error);
  }
  return new Problem("mistake", [`${error[0].toUpperCase()}${error.slice(1)}.`]);
}

async function fetchAnswer(url, signal) {
  const response = await fetch(url, { headers: authorization(), signal }).catch(() => {
    throw new Problem("outage", SERVER_DOWN);
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok || answer === null) {
    throw problemOf(response.status, answer?.error);
  }
  return answer;
}

/** Gives the `ask` of one loading. Back shows what was there, even if newer rows have come. */
export function asker(signal, mayRemember) {
  return async (route, parameters) => {
    const url = `api/${route}${address(parameters)}`;
    const answer = (mayRemember && answers.get(url)) || (await fetchAnswer(url, signal));
    signal.throwIfAborted();

    answers.delete(url);
    answers.set(url, answer);
    if (answers.size > REMEMBERED_ANSWERS) {
      answers.delete(answers.keys().next().value);
    }
    return answer;
  };
}

/** Why an answer is late, or null if all seems well. */
export async function diagnose() {
  try {
    const signal = AbortSignal.timeout(HEALTH_TIMEOUT_MILLISECONDS);
    const response = await fetch("health", { signal });
    const isOurs = (await response.text()).startsWith("the database");
    return response.ok ? null : new Problem("outage", isOurs ? DATABASE_DOWN : SERVER_DOWN);
  } catch {
    return new Problem("outage", SERVER_DOWN);
  }
}
