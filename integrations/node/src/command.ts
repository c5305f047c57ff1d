#!/usr/bin/env node
// The `stationdb` command of `npx` and of a package's scripts.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { packagedBinary } from "./binary.js";

try {
  const child = spawn(packagedBinary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGHUP", "SIGTERM"] as const) {
    process.on(signal, () => child.kill(signal));
  }
  // A terminal sends Ctrl-C to the child as well, and a second one would cut its cleaning up short.
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
  child.on("exit", (status, signal) => {
    process.exitCode = signal === null ? (status ?? 1) : 128 + constants.signals[signal];
  });
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
