// A charging network's meter readings, through the Node driver. test_programs.py runs it.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { setTimeout } = require("node:timers/promises");
const { Client, concurrent, types } = require("cassandra-driver");

const READING_COUNT = 250;
const DAY = types.LocalDate.fromString("2025-03-01");
const PREPARED = { prepare: true };
const INSERT = `INSERT INTO readings (station, day, taken_at, energy, tags, phases, place)
  VALUES (:station, :day, :taken_at, :energy, :tags, :phases, :place)`;
const SINCE = "SELECT * FROM readings WHERE station = ? AND day = ? AND taken_at >= ?";

function readingAt(minute) {
  return {
    station: "CS-1",
    day: DAY,
    taken_at: new Date(Date.UTC(2025, 2, 1, 0, minute)),
    energy: minute / 2,
    tags: ["ac", "público"],
    phases: { L1: minute },
    place: { site: "depot", bay: minute % 4 },
  };
}

async function createSchema(client, keyspace) {
  await client.execute(`CREATE KEYSPACE ${keyspace}
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}`);
  await client.execute(`USE ${keyspace}`);
  for (const statement of readFileSync("schema.cql", "utf8").split("\n\n")) {
    await client.execute(statement);
  }
}

async function checkMetadata(client, keyspace) {
  const names = (items) => items.map((item) => item.name);
  const table = await client.metadata.getTable(keyspace, "readings");
  assert.deepEqual(names(table.partitionKeys), ["station", "day"]);
  assert.deepEqual(table.clusteringOrder, ["DESC"]);
  assert.equal(table.defaultTtl, 86400);
  assert.match(table.compactionClass, /TimeWindowCompactionStrategy$/);

  const location = await client.metadata.getUdt(keyspace, "location");
  assert.deepEqual(names(location.fields), ["site", "bay"]);
}

// Reads from minute 10 on, newest first, and returns the size of each page.
async function checkReadings(client, newestMinute) {
  const values = ["CS-1", DAY, readingAt(10).taken_at];
  const pageSizes = [];
  let minute = newestMinute;
  let pageState;
  do {
    const page = await client.execute(SINCE, values, { ...PREPARED, fetchSize: 100, pageState });
    for (const row of page.rows) {
      assert.deepEqual({ ...row }, readingAt(minute--));
    }
    pageSizes.push(page.rowLength);
    pageState = page.pageState;
  } while (pageState);

  assert.equal(minute, 9);
  return pageSizes;
}

async function checkBatchAndCondition(client) {
  await client.batch(
    [
      { query: INSERT, params: readingAt(READING_COUNT) },
      { query: "INSERT INTO stations (id, owner) VALUES (?, ?)", params: ["CS-1", "north"] },
    ],
    PREPARED,
  );

  const claim = "INSERT INTO stations (id, owner) VALUES (?, 'south') IF NOT EXISTS";
  const taken = await client.execute(claim, ["CS-1"]);
  assert.deepEqual({ ...taken.first() }, { "[applied]": false, id: "CS-1", owner: "north" });
  assert.ok((await client.execute(claim, ["CS-2"], PREPARED)).wasApplied());
}

async function checkToken(client, keyspace) {
  const row = (
    await client.execute("SELECT token(id) AS t FROM stations WHERE id = 'CS-1'")
  ).first();
  const token = client.metadata.newToken(Buffer.from("CS-1"));
  assert.equal(token.getValue().toString(), row.t.toString());
  assert.deepEqual(client.metadata.getReplicas(keyspace, token), client.hosts.values());
}

async function checkJsonAndVectors(client) {
  const document = '{"camera": "a", "heat": [20.5, -1.0, 0.25]}';
  await client.execute("INSERT INTO frames JSON ?", [document], PREPARED);
  const { heat } = (await client.execute("SELECT heat FROM frames WHERE camera = 'a'")).first();
  assert.deepEqual([...heat], [20.5, -1, 0.25]);

  await client.execute("INSERT INTO frames (camera, heat) VALUES ('b', ?)", [heat], PREPARED);
  const found = await client.execute("SELECT JSON * FROM frames WHERE camera = 'b'");
  assert.equal(found.first()["[json]"], document.replace('"a"', '"b"'));
}

async function checkRefusals(client) {
  await assert.rejects(client.execute("SELECT * FROM readings WHERE energy > 1"), {
    code: types.responseErrorCodes.invalid,
    message: /ALLOW FILTERING/,
  });
  await assert.rejects(client.execute("CREATE TABLE stations (id text PRIMARY KEY)"), {
    code: types.responseErrorCodes.alreadyExists,
    table: "stations",
  });
}

async function awaitRestart(client) {
  console.log("restart");
  await once(process.stdin, "data");
  process.stdin.destroy();
  while (!(await client.execute("SELECT key FROM system.local").catch(() => false))) {
    await setTimeout(100);
  }
}

async function main(host, port, keyspace) {
  const client = new Client({
    contactPoints: [host],
    protocolOptions: { port: Number(port) },
    localDataCenter: "datacenter1",
  });
  await createSchema(client, keyspace);
  await checkMetadata(client, keyspace);

  const readings = Array.from({ length: READING_COUNT }, (_, minute) => readingAt(minute));
  await concurrent.executeConcurrent(client, INSERT, readings);
  assert.deepEqual(await checkReadings(client, READING_COUNT - 1), [100, 100, 40]);
  await checkBatchAndCondition(client);
  await checkToken(client, keyspace);
  await checkJsonAndVectors(client);
  await checkRefusals(client);

  await awaitRestart(client);
  await client.execute(INSERT, readingAt(READING_COUNT + 1), PREPARED);
  assert.deepEqual(await checkReadings(client, READING_COUNT + 1), [100, 100, 42]);
  await client.shutdown();
  console.log("done");

  // The driver may leave open the connection with which it found the restarted server.
  process.exit(0);
}

main(...process.argv.slice(2));
