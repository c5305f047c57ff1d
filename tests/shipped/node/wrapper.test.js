// Runs beside examples/node, where the package is installed.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { afterEach, beforeEach, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client } from "cassandra-driver";
import { Stationdb, StationdbError } from "stationdb";

const insert = (id) => `INSERT INTO bowls.device_events (device_id, event_ts) VALUES ('${id}', 0)`;
const DEVICES = "SELECT device_id FROM bowls.device_events";
const NOW = "SELECT currentTimestamp() FROM system.local";

const server = await Stationdb.start({ init: ["../schema.cql"] });
await server.execute(insert("seed"));
server.rollbackAfterEach({ beforeEach, afterEach });

function connect(context) {
  const client = new Client({
    contactPoints: [`${server.host}:${server.port}`],
    localDataCenter: "datacenter1",
  });
  context.after(() => client.shutdown());
  return async (text, options) =>
    (await client.execute(text, [], options)).rows?.map((row) => row.values()[0]);
}

for (const turn of [0, 1, 2]) {
  test(`a test finds the seed whatever the last one did: ${turn}`, async (context) => {
    const run = connect(context);
    assert.deepEqual(await run("SELECT kind FROM system_views.stationdb_statements"), []);
    assert.deepEqual(await run(DEVICES), ["seed"]);
    await run(insert(turn));
    await server.execute("CREATE TABLE bowls.notes (id int PRIMARY KEY)");
    await (turn % 2 ? server.fail("ALL WITH DISCONNECT") : server.downFor("1h"));
    await assert.rejects(run(DEVICES));
  });
}

test("the clock", async (context) => {
  const run = connect(context);
  await server.freezeClock();
  await server.setClock(new Date("2030-01-01T10:00:00.250Z"));
  await server.advanceClock(40 * 86_400_000 + 1);
  const later = new Date("2030-02-10T10:00:00.251Z");
  assert.deepEqual(await run(NOW), [later]);
  await server.resumeClock();
  await setTimeout(10);
  assert.ok((await run(NOW))[0] > later);
});

test("the other controls", async (context) => {
  await server.delay("ALL READS BY 1h");
  await assert.rejects(connect(context)(DEVICES, { readTimeout: 50 }), /did not reply/);
  await server.clearFaults();
  await server.forgetPrepared();
  assert.deepEqual(await connect(context)(DEVICES), ["seed"]);
  await server.reset();
  assert.deepEqual(await connect(context)(DEVICES), []);
});

test("errors name their cause", async () => {
  await assert.rejects(server.execute('SELECT "größe" FROM bowls.device_events'), /größe/);
  await assert.rejects(Stationdb.start({ init: "a b.cql" }), /a b\.cql/);
  await assert.rejects(Stationdb.start({ flags: ["--nope"] }), /unknown flag --nope/);
  await assert.rejects(Stationdb.start({ binary: "./absent" }), /ENOENT/);
  assert.match(server.log(), /memory/);

  const stopped = await Stationdb.start();
  await stopped.stop();
  await assert.rejects(stopped.rollback(), StationdbError);
});

test("another system is told so", async () => {
  Object.defineProperty(process, "platform", { value: "darwin" });
  const started = Stationdb.start();
  Object.defineProperty(process, "platform", { value: "linux" });
  await assert.rejects(started, /only on Linux.*darwin/);
});

test("require gives what import does", () => {
  assert.equal(createRequire(import.meta.url)("stationdb").Stationdb, Stationdb);
});
