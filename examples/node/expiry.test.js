import assert from "node:assert/strict";
import { test } from "node:test";
import { client, countReadings, INSERT, stationdb } from "./database.js";

test("a reading is gone after a day", async () => {
  await client.execute(`${INSERT} USING TTL 86400`);
  assert.equal(await countReadings(), 1);
  await stationdb.advanceClock("25h");
  assert.equal(await countReadings(), 0);
});
