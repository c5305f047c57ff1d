"""stationdb bench: what it sends, counts and checks. No test here depends on speed."""

import json
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import example_statements, wait_until

READINGS = "bowls.devicedatatable"


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def bench(stationdb, server):
    def run(arguments, status=0):
        command = ["bench", *arguments.split(), "--port", server.port, "--json"]
        return json.loads(stationdb(*command, status=status).stdout)

    return run


@pytest.fixture
def in_background(bench, server):
    """Starts a run of `sensor`, and returns its future once rows are arriving."""
    server.run(*example_statements())
    with ThreadPoolExecutor() as pool:

        def start(arguments, status):
            future = pool.submit(bench, f"sensor {arguments}", status)
            wait_until(lambda: len(select(server, f"data FROM {READINGS} LIMIT 50")) == 50)
            return future

        yield start


def select(server, text):
    with server.connect() as connection:
        return connection.rows(f"SELECT {text}")


def test_ocpp_and_recent(bench, server):
    started_milliseconds = time.time() * 1000 - 1
    report = bench("ocpp --count 2950 --partitions 4 --verify")
    assert (report["writes"]["count"], report["verified"], report["missing"]) == (2950, 2950, 0)

    # The last 50 commands still await their results.
    rows = select(server, "method, created_at, request, response FROM ocpp.commands")
    assert len(rows) == len(select(server, "method FROM ocpp.command_ids")) == 1000
    assert sum(response is None for *_, response in rows) == 50
    assert all(started_milliseconds <= row[1] <= time.time() * 1000 for row in rows)

    methods = Counter(method for method, *_ in rows)
    assert set(methods) == {"MeterValues", "Heartbeat", "TransactionEvent", "StatusNotification"}
    payloads = [json.loads(request) for _, _, request, _ in rows]
    samples = [p["meterValue"][0]["sampledValue"] for p in payloads if "meterValue" in p]
    assert {len(sample) for sample in samples} == {11}
    assert len({json.dumps(sample) for sample in samples}) == methods["MeterValues"]

    report = bench("recent --count 100 --partitions 4")
    assert report["reads"]["count"] == 100
    assert 1000 < report["rows_read"] <= 2000


def test_a_second_sensor_run_extends_the_series(bench, server):
    for _ in range(2):
        bench("sensor --count 1000 --partitions 2 --ttl 1000")
    ttls = select(server, f"TTL(data) FROM {READINGS}")
    assert len(ttls) == 2000
    assert all(800 < ttl <= 1000 for (ttl,) in ttls)

    for place in ("any", "start", "middle", "end"):
        report = bench(f"window --count 20 --partitions 2 --place {place}")
        assert 299 <= report["rows_read"] / 20 <= 301


@pytest.mark.parametrize("workload", ["ocpp-mixed", "sensor-mixed"])
def test_mixed_workloads_on_copies_of_the_tables(bench, server, workload):
    report = bench(f"{workload} --count 1000 --read-percent 30 --partitions 6 --tables 3 --verify")
    assert 200 < report["reads"]["count"] < 400
    assert report["verified"] == report["writes"]["count"] == 1000 - report["reads"]["count"]
    assert sum(name.endswith("_2") for name in server.table_usage()) > 0


def test_another_keyspace_in_another_data_center(stationdb, start_server):
    server = start_server("--datacenter", "dc1")
    for workload in "ocpp", "sensor":
        stationdb("bench", workload, "--keyspace", "trial", "--count", 30, "--port", server.port)
    assert {name.split(".")[0] for name in server.table_usage()} == {"trial"}


def test_statements_that_the_server_forgets_are_prepared_again(stationdb, start_server):
    server = start_server("--ephemeral", "--memory", "16M")
    flags = ["--tables", 600, "--partitions", 600, "--count", 3000, "--verify", "--json"]
    report = json.loads(stationdb("bench", "sensor", *flags, "--port", server.port).stdout)
    assert report["prepared_again"] > 0
    assert report["verified"] == 3000


def test_large_rows_and_many_connections(bench, server):
    assert bench("sensor --count 4 --row-bytes 1M --verify")["verified"] == 4
    assert [len(data) for (data,) in select(server, f"data FROM {READINGS}")] == [2**20] * 4
    assert bench("ocpp --count 600 --connections 200 --in-flight 1 --verify")["verified"] == 600


def test_a_fixed_rate_charges_a_stall_to_the_writes_that_it_delays(in_background, server):
    run = in_background("--rate 500 --count 1000 --connections 1 --in-flight 1", status=0)
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    server.process.send_signal(signal.SIGCONT)

    # Only one write was in flight during the stall, so a plain timer's p99 would not show it.
    report = run.result()
    assert report["writes"]["p99_ms"] > 400
    assert report["seconds"] > 1.99
    assert len(report["writes"]["per_second_by_interval"]) == int(report["seconds"])


def test_a_fixed_rate_counts_the_requests_that_were_never_sent(bench):
    report = bench("sensor --rate 100000000 --duration 1 --connections 1 --in-flight 1")
    assert report["unsent"] == 100000000 - report["writes"]["count"]
    assert bench("sensor --rate 100000000 --count 10")["unsent"] == 0


def test_reads_that_do_not_measure_a_whole_answer_are_pointed_out(bench, stationdb, server):
    window = ["bench", "window", "--count", 3, "--partitions", 1, "--port", server.port]
    assert "no read found a row" in stationdb(*window).stderr

    bench("sensor --count 2 --partitions 1 --row-bytes 1M")
    assert stationdb(*window).stderr == ""

    bench("sensor --count 6 --partitions 1 --row-bytes 1M")
    assert "3 reads had further pages" in stationdb(*window).stderr
    assert bench("window --count 3 --partitions 1")["reads_with_more_pages"] == 3


@pytest.mark.parametrize("damage", ["DELETE FROM {} WHERE {}", "UPDATE {} SET data = '' WHERE {}"])
def test_verify_notices_a_lost_or_changed_write(in_background, server, damage):
    run = in_background("--rate 1000 --duration 2 --verify", status=1)
    ((user, moment),) = select(server, f"user_id, timestamp FROM {READINGS} LIMIT 1")
    server.run(damage.format(READINGS, f"user_id = '{user}' AND timestamp = {moment}"))
    assert run.result()["missing"] == 1


def test_verify_waits_for_a_killed_server(in_background, server):
    run = in_background("--duration 60 --verify", status=1)
    server.flags += ["--port", str(server.port)]
    server.restart(kill=True)

    report = run.result()
    assert report["errors"] > 0
    assert (report["verified"], report["missing"]) == (report["writes"]["count"], 0)


def test_refused_requests_are_counted(in_background, server):
    run = in_background("--rate 1000 --duration 1", status=1)
    server.run(f"DROP TABLE {READINGS}")
    assert run.result()["errors"] > 0


@pytest.mark.parametrize("workload", ["ocpp", "sensor"])
def test_in_process(stationdb, tmp_path, io, workload):
    command = ["bench", workload, "--engine", tmp_path, "--io", io, "--count", 2500, "--verify"]
    assert "2500 acknowledged writes read back, 0 did not" in stationdb(*command).stdout
    assert "is not empty" in stationdb(*command, status=1).stderr
