// Times, amounts and payloads as a person reads them. Times are shown in UTC, as the CLI does.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const DEEPEST_INDENT = 20;
const HIDDEN = /[^\P{Cc}\n]|[\p{Bidi_Control}\p{Cs}\u2028\u2029]/gu;

/** Control characters could reorder or hide the text around them, so they are shown as escapes. */
export function visible(text) {
  return text.replace(HIDDEN, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function grouped(number, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return number.toLocaleString("en-US", digits);
}

export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function kilowattHours(wattHours) {
  return wattHours === null ? "–" : `${grouped(wattHours / 1000, 2)} kWh`;
}

/** In its two largest units, or in the largest alone. */
export function span(milliseconds, unitCount = 2) {
  const parts = [
    [Math.floor(milliseconds / DAY), "d"],
    [Math.floor(milliseconds / HOUR) % 24, "h"],
    [Math.floor(milliseconds / MINUTE) % 60, "min"],
    [Math.floor(milliseconds / 1000) % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count > 0);
  const shown = parts.slice(first, first + unitCount).filter(([count]) => count > 0);
  return shown.map(([count, unit]) => `${grouped(count)}\u00a0${unit}`).join(" ") || "0\u00a0s";
}

export function ago(iso) {
  const age = Date.now() - Date.parse(iso);
  if (Math.abs(age) < MINUTE) {
    return "just now";
  }
  return age > 0 ? `${span(age, 1)} ago` : `in ${span(-age, 1)}`;
}

/** "2026-03-01 10:00:00", which From and To take too. */
export function toSecond(iso) {
  return iso.slice(0, 19).replace("T", " ");
}

export function toMillisecond(iso) {
  return iso.slice(0, 23).replace("T", " ");
}

export function shifted(iso, milliseconds) {
  return new Date(Math.max(Date.parse(iso) + milliseconds, 0)).toISOString();
}

export function localTime(iso) {
  return `${new Date(iso).toLocaleString()}, your time`;
}

export function placeName({ evse_id: evse, connector_id: connector }) {
  if (evse !== null) {
    return connector === null ? `EVSE ${evse}` : `EVSE ${evse}/${connector}`;
  }
  if (connector === null) {
    return "";
  }
  return connector === 0 ? "Station" : `Connector ${connector}`;
}

// Quotes and backslashes stay escaped, so that the text is still the same JSON.
function unescaped(string) {
  return string.replace(/\\(?:u([0-9a-fA-F]{4})|.)/g, (sequence, digits) => {
    const char = digits ? String.fromCharCode(Number.parseInt(digits, 16)) : '"';
    return char === '"' || char === "\\" || char < " " ? sequence : char;
  });
}

/** Works on the text, since JSON.parse would round long numbers and drop trailing zeros. */
export function indent(json) {
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), DEEPEST_INDENT))}`;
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
        return unescaped(token);
    }
  });
}
