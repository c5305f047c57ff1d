// `node --test` runs each file in a process of its own, so each file gets its own server.
import { after, afterEach, beforeEach } from "node:test";
import { Client } from "cassandra-driver";
import { Stationdb } from "stationdb";

export const stationdb = await Stationdb.start({ init: new URL("../schema.cql", import.meta.url) });
stationdb.rollbackAfterEach({ beforeEach, afterEach });

export const client = new Client({
  contactPoints: [stationdb.host],
  protocolOptions: { port: stationdb.port },
  localDataCenter: "datacenter1",
  keyspace: "bowls",
});
after(() => client.shutdown());

export const INSERT = "INSERT INTO devicedatatable (user_id, timestamp) VALUES ('rex', 0)";
export const countReadings = async () =>
  (await client.execute("SELECT * FROM devicedatatable")).rowLength;
