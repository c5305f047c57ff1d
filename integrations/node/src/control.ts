// Just enough of CQL's protocol, version 4, to run a statement without a driver.
import { connect } from "node:net";
import { StationdbError } from "./error.js";

const PATIENCE_MILLISECONDS = 60_000;
const HEADER_BYTES = 9;
const [ERROR, STARTUP, READY, AUTHENTICATE, QUERY] = [0, 1, 2, 3, 7];
const OPTIONS = Buffer.from("\x00\x01\x00\x0bCQL_VERSION\x00\x053.0.0");
const CONSISTENCY_ONE_AND_NO_FLAGS = Buffer.from([0, 1, 0]);

function withLength(bytes: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

function frame(opcode: number, ...parts: Buffer[]): Buffer {
  return Buffer.concat([Buffer.from([4, 0, 0, 0, opcode]), withLength(Buffer.concat(parts))]);
}

/** Returns the frame that answers the statement, or the one that refuses the connection. */
async function exchange(host: string, port: number, statement: string): Promise<Buffer> {
  const socket = connect({ host, port, timeout: PATIENCE_MILLISECONDS });
  socket.on("timeout", () => socket.destroy(new Error("timed out")));
  socket.write(frame(STARTUP, OPTIONS));

  let answer = Buffer.alloc(0);
  for await (const piece of socket) {
    answer = Buffer.concat([answer, piece]);
    if (answer.length < HEADER_BYTES || answer.length < HEADER_BYTES + answer.readUInt32BE(5)) {
      continue;
    }
    if (answer[4] !== READY) {
      return answer;
    }
    answer = Buffer.alloc(0);
    socket.write(frame(QUERY, withLength(Buffer.from(statement)), CONSISTENCY_ONE_AND_NO_FLAGS));
  }
  throw new Error("the server closed the connection");
}

/** Each statement gets a new connection, which no earlier fault can have closed. */
export async function execute(host: string, port: number, statement: string): Promise<void> {
  const answer = await exchange(host, port, statement).catch((cause: Error) => {
    throw new StationdbError(`stationdb did not answer: ${cause.message}`, { cause });
  });

  const body = answer.subarray(HEADER_BYTES);
  if (answer[4] === AUTHENTICATE) {
    throw new StationdbError("a server that asks for logins must be steered through a driver");
  }
  if (answer[4] === ERROR) {
    throw new StationdbError(body.toString("utf8", 6, 6 + body.readUInt16BE(4)));
  }
}
