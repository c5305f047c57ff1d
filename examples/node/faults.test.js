import assert from "node:assert/strict";
import { test } from "node:test";
import { client, countReadings, INSERT, stationdb } from "./database.js";

for (const applied of [true, false]) {
  test(`a write that timed out has ${applied ? "" : "not "}happened`, async () => {
    await stationdb.fail(`NEXT 1 WITH WRITE_TIMEOUT AND applied = ${applied}`);
    await assert.rejects(client.execute(INSERT), /timeout/i);
    assert.equal(await countReadings(), applied ? 1 : 0);
  });
}
