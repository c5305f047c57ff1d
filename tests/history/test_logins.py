"""A history of release 0.1 behind logins that may not change its tables."""

import json

from tests.harness.history import History, json_lines, record


def test_old_tables_keep_working_until_an_admin_upgrades_them(own_history, stationdb, tmp_path):
    old = History(own_history.binary, own_history.server, keyspace="released")
    old.restore_release()
    password, users = tmp_path / "password", tmp_path / "users"
    password.write_text("the same for all three\n")
    for role in "read-only", "read-write", "admin":
        stationdb(
            "user", "add", role, "--role", role, "--users", users, "--new-password-file", password
        )
    old.server.flags += ["--users", str(users)]
    old.server.restart()

    def login(role):
        return "--user", role, "--password-file", password

    text = json_lines(
        [record("OLD", 900, 2, "new", "Heartbeat", {}), record("OLD", 901, 3, "new", {})]
    )
    assert "release 0.1" in old.run("import", "-", *login("read-write"), text=text).stderr
    assert "release 0.1" in old.run("backfill", *login("read-write"), status=1).stderr
    with old.serve(*login("read-only")) as web:
        page = web.ask("api/history?station=OLD&day=2025-03-01")[1]
        assert (page["count"]["value"], page["commands"][0]["response_ms"]) == (15, 1000)

    old.run("backfill", *login("admin"))
    fleet = json.loads(old.run("stations", "--json", *login("read-only")).stdout)
    assert fleet["stations"][0]["last_heard"] == page["commands"][0]["created_at"]
