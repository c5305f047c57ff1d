// Only compiled, against the types in the installed package.
import { Stationdb } from "stationdb";

const server: Stationdb = await Stationdb.start({ init: "schema.cql" });
// @ts-expect-error A port is a number.
export const port: string = server.port;
