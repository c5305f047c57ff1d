// Starts and steers a stationdb server, which stands in for Cassandra in tests.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { packagedBinary } from "./binary.js";
import { execute } from "./control.js";
import { StationdbError } from "./error.js";

export { StationdbError };

export interface Options {
  /** CQL files or folders of migrations. */
  init?: string | URL | (string | URL)[];
  /** Further flags for `stationdb serve`. */
  flags?: string[];
  /** In place of the one in this package. */
  binary?: string;
}

/** A test runner's hooks, such as those of node:test. */
export interface Hooks {
  beforeEach(hook: () => Promise<void>): unknown;
  afterEach(hook: () => Promise<void>): unknown;
}

/** Milliseconds, or a duration of CQL such as "25h". */
export type Duration = number | string;

const READY_LINE = / on \[?(\S+?)\]?:(\d+).*\n/;

function durationText(duration: Duration): string {
  return typeof duration === "string" ? duration : `${Math.round(duration * 1000)}us`;
}

function launch({ init = [], flags = [], binary }: Options): ChildProcessWithoutNullStreams {
  const paths = [init]
    .flat()
    .map((path) => (typeof path === "string" ? path : fileURLToPath(path)));
  const first = ["serve", "--ephemeral", "--port=0", "--stop-with-stdin"];

  // Variables that are meant for the application, or for a real server, must not reach ours.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(STATIONDB|CASSANDRA)_/.test(name)),
  );
  const all = [...first, ...paths.map((path) => `--init=${path}`), ...flags];
  return spawn(binary ?? packagedBinary(), all, { env });
}

/** A server on a free port that keeps its data in memory, and ends with this process. */
export class Stationdb {
  host = "";
  port = 0;
  private logged = "";
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<unknown>;

  private constructor(options: Options) {
    this.child = launch(options);
    this.ended = new Promise((resolve) => this.child.on("close", resolve));
    this.child.on("error", (error) => {
      this.logged += error.message;
    });
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.logged += text;
    });
  }

  /** Resolves once the server takes queries. */
  static async start(options: Options = {}): Promise<Stationdb> {
    const server = new Stationdb(options);
    let output = "";
    for await (const piece of server.child.stdout) {
      output += piece;
      const ready = READY_LINE.exec(output);
      if (ready !== null) {
        server.host = ready[1];
        server.port = Number(ready[2]);
        server.keepNodeAlive(false);
        return server;
      }
    }

    await server.ended;
    throw new StationdbError(`stationdb did not start:\n${server.logged}`);
  }

  private keepNodeAlive(keeps: boolean): void {
    for (const part of [this.child, this.child.stdin as Socket, this.child.stderr as Socket]) {
      part[keeps ? "ref" : "unref"]();
    }
  }

  /** Ends the server, and its data with it. */
  async stop(): Promise<void> {
    this.keepNodeAlive(true);
    this.child.kill("SIGKILL");
    await this.ended;
  }

  /** Takes the savepoint before the first test, and returns to it after each. */
  rollbackAfterEach(hooks: Hooks): void {
    let saved: Promise<void> | undefined;
    hooks.beforeEach(() => {
      // The rollback takes the seeding out of the first test's statement log.
      saved ??= this.savepoint().then(() => this.rollback());
      return saved;
    });
    hooks.afterEach(() => this.rollback());
  }

  /** What the server has logged. */
  log(): string {
    return this.logged;
  }

  /** Runs one statement on a connection of its own. To read rows, use a driver. */
  execute(statement: string): Promise<void> {
    return execute(this.host, this.port, statement);
  }

  /** Remembers the rows, the schema, the clock and the faults. */
  savepoint(): Promise<void> {
    return this.execute("STATIONDB SAVEPOINT");
  }

  /** Returns to the savepoint. */
  rollback(): Promise<void> {
    return this.execute("STATIONDB ROLLBACK");
  }

  /** Empties every table, clears the faults, and puts the clock back. */
  reset(): Promise<void> {
    return this.execute("STATIONDB RESET");
  }

  advanceClock(duration: Duration): Promise<void> {
    return this.execute(`STATIONDB CLOCK ADVANCE ${durationText(duration)}`);
  }

  setClock(time: Date): Promise<void> {
    return this.execute(`STATIONDB CLOCK SET ${time.getTime()}`);
  }

  freezeClock(): Promise<void> {
    return this.execute("STATIONDB CLOCK FREEZE");
  }

  resumeClock(): Promise<void> {
    return this.execute("STATIONDB CLOCK RESUME");
  }

  /** For example: fail("NEXT 1 WITH WRITE_TIMEOUT"). */
  fail(rule: string): Promise<void> {
    return this.execute(`STATIONDB FAIL ${rule}`);
  }

  /** For example: delay("ALL READS BY 300ms"). */
  delay(rule: string): Promise<void> {
    return this.execute(`STATIONDB DELAY ${rule}`);
  }

  /** Closes the drivers' connections, and takes no new ones for that long. */
  downFor(duration: Duration): Promise<void> {
    return this.execute(`STATIONDB DOWN FOR ${durationText(duration)}`);
  }

  forgetPrepared(): Promise<void> {
    return this.execute("STATIONDB FORGET PREPARED");
  }

  clearFaults(): Promise<void> {
    return this.execute("STATIONDB CLEAR FAULTS");
  }
}
