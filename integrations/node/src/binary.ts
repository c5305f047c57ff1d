import { join } from "node:path";
import { StationdbError } from "./error.js";

const CPUS: Record<string, string | undefined> = { x64: "x86_64", arm64: "aarch64" };

/** The path of the binary that this package holds for this machine. */
export function packagedBinary(): string {
  const cpu = CPUS[process.arch];
  if (process.platform !== "linux" || cpu === undefined) {
    throw new StationdbError(
      "stationdb runs only on Linux, on x86_64 or aarch64, and this is " +
        `${process.platform} on ${process.arch}: use its container image`,
    );
  }
  return join(__dirname, "..", "bin", cpu, "stationdb");
}
