"""The built-in page, in Debian's Chromium. SCREENSHOTS=docs/history saves the manual's pictures."""

import os
import signal
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.harness.history import (
    RELEASED,
    ago,
    charge,
    command,
    fleet_log,
    moment,
    record,
    status,
)
from tests.harness.server import wait_until

RANGE = {"from": "2025-03-01", "to": "2025-03-09"}
WIDE, PHONE = 1200, 360


class Tab:
    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.all(selector)[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return [text.replace("\xa0", " ") for text in self.run(script, selector)]

    def value(self, name):
        return self.one(f"[name={name}]").get_attribute("value")

    def resize(self, width, height=760):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def settle(self):
        wait_until(lambda: self.run("return document.querySelector('main')?.ariaBusy") == "false")

    def await_text(self, phrase, seconds=60):
        wait_until(lambda: phrase in self.one("main").text, seconds)

    def open(self, url, **parameters):
        self.driver.get(f"{url}?{urlencode(parameters)}" if parameters else url)
        self.settle()

    def follow(self, selector):
        self.one(selector).click()
        self.settle()

    def follow_link(self, text):
        self.driver.find_element(By.LINK_TEXT, text).click()
        self.settle()

    def fill(self, **fields):
        for name, value in fields.items():
            self.one(f"[name={name}]").clear()
            self.one(f"[name={name}]").send_keys(value)

    def search(self, **fields):
        self.fill(**fields)
        self.follow("#search button")

    def expand(self, index):
        """Returns the request and the response."""
        row = self.all("#commands details")[index]
        row.find_element(By.TAG_NAME, "time").click()
        wait_until(lambda: row.find_elements(By.CLASS_NAME, "request"))
        return [block.text for block in row.find_elements(By.TAG_NAME, "pre")]

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, name))


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--hide-scrollbars",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as driver:
        yield driver


@pytest.fixture
def tab(browser):
    """A script error or a request to another site, which the policy blocks, fails the test."""
    tab = Tab(browser)
    tab.resize(WIDE)
    yield tab
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_demo_leads_from_the_fleet_to_a_fault_and_its_charge(tab, own_history):
    with own_history.serve() as web:
        tab.open(web.url)
        assert "Nothing is stored yet" in tab.one("main").text

        own_history.run("demo")
        tab.open(web.url)
        tab.resize(WIDE, 730)
        tab.photograph("page.png")
        healths = tab.texts("tbody td:nth-child(2)")
        assert healths == sorted(healths, key=["Faulted", "Silent", "Had errors", "OK"].index)
        assert (healths[0], healths[-1], len(healths)) == ("Faulted", "OK", 12)

        tab.follow_link("Harbour-02")
        assert "Connector 2FaultedGroundFailure" in tab.texts(".connector")[1]
        assert len(tab.all("#charges tbody tr")) == 5
        assert len(tab.all("#commands details")) == 50
        tab.follow(".connector.bad")
        assert set(tab.texts("#charges td:nth-child(2)")) == {"Connector 2"}

        tab.follow("#charges .name")
        assert "faulted: GroundFailure" in tab.texts(".outcome")
        assert tab.texts(".method")[::3] == ["↑StartTransaction", "↑StopTransaction"]
        tab.follow_link("Charges")
        assert len(tab.all("#charges tbody tr")) > 5

        tab.open(web.url, station="Motorway-East-01")
        tab.follow("#charges tr:nth-child(3) .name")
        wait_until(lambda: tab.all("#chart svg"))
        tab.resize(WIDE, 840)
        tab.photograph("charge.png")


def test_the_fleet_filters_sorts_and_pages_in_its_address(tab, own_history):
    log = [item for n in range(130) for item in command(f"CS-{n}", ago(n), "Heartbeat", {})]
    own_history.load(log + status("Broken", ago(7200), 1, "Faulted", "HighTemperature"))

    with own_history.serve() as web:
        tab.open(web.url)
        assert tab.texts(".tile b") == ["131", "1", "0", "0", "130"]
        assert tab.texts(".name")[:3] == ["Broken", "CS-0", "CS-1"]
        tab.follow_link("Next")
        assert tab.texts(".name")[::30] == ["CS-99", "CS-129"]

        tab.fill(name="cs-12")
        wait_until(lambda: len(tab.texts(".name")) == 11)
        tab.follow_link("Last heard")
        tab.driver.refresh()
        tab.settle()
        assert (tab.value("name"), tab.texts(".name")[0]) == ("cs-12", "CS-129")

        tab.follow(".tile.bad")
        tab.follow_link("Show all")
        tab.follow_link("HighTemperature")
        assert tab.texts(".outcome") == ["faulted: HighTemperature"]


def test_a_charge_has_a_chart_of_power_and_energy(tab, web, history):
    bare = charge("chart", 1000, 2)
    for item in bare[2:-2:2]:
        item["frame"][3]["meterValue"][0]["sampledValue"].pop()
    history.load(charge("chart", 0, 1) + bare + charge("chart", 2000, 3)[:2])

    def heights(kind):
        wait_until(lambda: tab.all("#chart svg"))
        points = tab.one(f".{kind} polyline").get_attribute("points").split()
        return [-float(point.split(",")[1]) for point in points]

    tab.open(web.url, station="chart", transaction=1)
    assert tab.texts("dd") == ["1.00 kWh", "10 min", "6.0 kW", "Connector 1", "CARD"]
    assert heights("energy") == sorted(set(heights("energy")))
    assert (len(heights("energy")), len(set(heights("power")))) == (6, 1)
    tab.run("arguments[0].focus()", tab.one("#chart svg"))
    tab.driver.switch_to.active_element.send_keys(Keys.ARROW_LEFT)
    assert tab.one("figcaption").text == "2025-03-01 00:08:00 UTC · 6.00 kW · 0.80 kWh"
    tab.follow_link("Show meter values")
    assert tab.one("#count").text == "6 of 6 results"

    tab.open(web.url, station="chart", transaction=2)
    assert len(set(heights("power"))) == 1
    assert "averaged from the energy" in tab.texts(".power .title")[0]
    tab.open(web.url, station="chart", transaction=3)
    assert "too few meter values" in tab.one(".note").text
    tab.open(web.url, station="chart", transaction=4)
    assert "has no transaction '4'" in tab.one("#problem").text


def test_search_page_and_share(tab, web, history):
    station, end = "CS-004213", 4209 * 60
    event = {"triggerReason": "CablePluggedIn", "evse": {"id": 1, "connectorId": 2}}
    history.load(
        [
            *fleet_log(4210, [station]),
            record(station, end - 20, 2, "c41", "TransactionEvent", event),
            record(station, end - 19.916, 3, "c41", {"idTokenInfo": {"status": "Accepted"}}),
            record(station, end - 140, 2, "c40", "UnlockConnector", {"connectorId": 2}),
            record(station, end - 138.7, 4, "c40", "NotSupported", "", {}),
            record(station, end - 200, 2, "c39", "Reset", {"type": "Soft"}),
        ]
    )

    # The log is an old one, and the page finds it without a range.
    tab.open(web.url, station=station)
    assert tab.one("#count").text == "50 of 4,213 results"
    assert {"84 ms", "error: NotSupported", "no response"} <= set(tab.texts(".outcome"))
    request, response = tab.expand(1)
    assert '\n  "triggerReason": "CablePluggedIn",\n' in request
    assert '"status": "Accepted"' in response

    newest = tab.texts("#commands time")
    tab.follow(".onward")
    older = tab.texts("#commands time")
    assert newest + older == sorted({*newest, *older}, reverse=True)
    assert tab.one("#count").text == "50 of 4,163 results"

    shared = tab.driver.current_url
    tab.follow(".first")
    assert tab.texts("#commands time") == newest
    tab.open(shared + "&utm_source=mail")
    assert (tab.texts("#commands time"), tab.value("station")) == (older, station)

    tab.follow_link("Hide heartbeats")
    assert "↑Heartbeat" not in tab.texts(".method")
    tab.search(connector="2", method="TransactionEvent, UnlockConnector")
    assert (tab.texts("#commands .id"), tab.all(".onward")) == (["c41", "c40"], [])
    tab.one("[name=outcome]").send_keys("Error")
    tab.search()
    assert tab.texts("#commands .id") == ["c40"]

    tab.open(web.url, station=station, count_cap=1000, **RANGE)
    assert tab.one("#count").text == "50 of more than 1,000 results"
    tab.open(web.url, station=station, cursor="cut")
    assert "is broken" in tab.one("#problem").text


def test_a_bare_to_takes_in_its_day_and_the_fields_take_what_they_hint_at(tab, web, history):
    times = [-1, 0, 86399.999, 86400, ago(60)]
    history.load(record("days", seconds, 2, str(n), "A", {}) for n, seconds in enumerate(times))
    tab.open(web.url, station="days")

    for start, end, found in [
        ("2025-03-01", "2025-03-01", "21"),
        ("2025-02-28", "2025-03-01", "210"),
        ("2025-02-28", "2025-03-01 00:00", "10"),
        ("1h", "now", "4"),
    ]:
        tab.search(to=end, **{"from": start})
        assert "".join(tab.texts("#commands .id")) == found

    tab.search(connector="left")
    assert "The connector is a whole number" in tab.one("#problem").text
    assert (tab.value("connector"), tab.all("#commands")) == ("left", [])


def test_back_restores_the_form_the_scroll_and_the_open_rows(tab, web, history):
    history.load(record(name, n, 2, f"{name}{n}", "A", {}) for name in "AB" for n in range(50))
    tab.open(web.url, station="A")
    tab.expand(30)
    tab.fill(station="B")
    tab.run("scrollTo(0, 700); document.getElementById('search').requestSubmit()")
    tab.settle()
    assert (tab.texts("#commands .id")[0], tab.run("return scrollY")) == ("B49", 0)

    for step in tab.driver.back, tab.driver.refresh:
        step()
        wait_until(lambda: tab.texts("#commands .id")[:1] == ["A49"])
        assert (tab.value("station"), tab.one("h1").text) == ("A", "A")
        assert (tab.texts("[open] > summary .id"), tab.run("return scrollY")) == (["A19"], 700)


def test_a_lookup_pages_and_leads_to_the_station_at_that_time(tab, web, history):
    history.load(record(f"L{n}", n, 2, "shared", "A", {}) for n in range(60))
    history.load(record("L0", seconds, 2, str(seconds), "B", {}) for seconds in (-5, 5))
    tab.open(web.url)
    tab.fill(id="shared")
    tab.follow("#lookup button")
    assert tab.one("#count").text == "50 of 60 results"
    tab.follow(".onward")
    assert tab.texts(".tags a") == [f"L{n}" for n in range(9, -1, -1)]

    tab.follow_link("L0")
    assert tab.texts("#commands .id") == ["shared", "-5"]
    assert tab.texts(".marked[open] .id") == ["shared"]
    tab.follow_link("10 minutes later")
    assert tab.texts("#commands .id") == ["5", "shared", "-5"]

    tab.open(web.url, id="absent")
    assert "was not found" in tab.one("main").text
    assert tab.all("#count") == []


def test_an_empty_or_short_answer_leads_to_what_exists(tab, web, history):
    history.load(
        command("Garage-1", 0, "Heartbeat", {})
        + command("Garage-1", 1, "Reset", {})
        + command("Tomorrow", ago(-7200), "Heartbeat", {})
    )
    for parameters, cause, remedy, count in [
        ({"station": "Garage-7"}, "There is no station 'Garage-7'", "Garage-1", 2),
        ({"station": "garage-1"}, "case-sensitive", "Garage-1", 2),
        ({"station": "Garage-1", "method": "Reset,Hartbeat"}, "'Hartbeat'", "Heartbeat", 2),
        ({"station": "Garage-1", "from": "1h"}, "latest is of 2025-03-01", "Go there", 2),
        ({"station": "Garage-1", "evse": 1}, "filters", "Clear the filters", 2),
        ({"station": "Tomorrow"}, "in the future", "Show them", 1),
    ]:
        tab.open(web.url, **parameters)
        assert cause in tab.one(".note").text
        tab.follow_link(remedy)
        assert (len(tab.all("#commands details")), tab.all(".note")) == (count, [])


def test_a_released_history_can_be_searched_before_its_backfill(tab, own_history):
    old = own_history.within("released")
    old.restore_release()
    with old.serve() as web:
        tab.open(web.url)
        assert "stationdb ocpp backfill" in tab.one(".note").text
        tab.follow("#sample a")
        assert tab.one("#count").text == "14 of 14 results"

        old.run("import", RELEASED / "log.jsonl")
        old.run("backfill")
        tab.open(web.url)
        assert (tab.texts(".name"), tab.all(".note")) == (["OLD"], [])


@pytest.mark.parametrize("trouble", ["stopped", "frozen"])
def test_a_database_in_trouble_gets_advice_and_the_page_recovers(tab, own_history, trouble):
    server = own_history.server
    own_history.load(command("S", 0, "Heartbeat", {}))
    with own_history.serve() as web:
        tab.open(web.url)
        try:
            server.process.send_signal(signal.SIGSTOP) if trouble == "frozen" else server.kill()
            tab.one(".name").click()
            assert tab.run("return getComputedStyle(loading).display") == "block"

            # Without the watchdog, the retries alone would take longer than this.
            tab.await_text("The database does not answer. Check that it is running", 15)
            tab.settle()
            assert web.get("health") == (503, "the database does not answer\n")
            assert "stationdb_ocpp_database_up 0\n" in web.get("metrics")[1]
        finally:
            server.process.send_signal(signal.SIGCONT) if trouble == "frozen" else server.start()

        tab.await_text("1 of 1 result")
        assert tab.one("#count").text == "1 of 1 result"
        assert not tab.one("#problem").is_displayed()


@contextmanager
def broken_proxy(web):
    """Passes on the page's own files, and answers all else as a proxy with no server behind it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_file = not self.path.startswith(("/api/", "/health"))
            code, text = web.get(self.path[1:]) if is_file else (502, "<h1>Bad Gateway</h1>")
            kinds = {".js": "text/javascript", ".css": "text/css"}
            self.send_response(code)
            self.send_header("Content-Type", kinds.get(Path(self.path).suffix, "text/html"))
            self.end_headers()
            self.wfile.write(text.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}/"
        finally:
            proxy.shutdown()


def test_a_proxys_error_is_told_in_words(tab, web):
    with broken_proxy(web) as url:
        tab.open(url)
        (problem,) = tab.texts("#problem")
    assert "The history's server does not answer" in problem
    assert "HTTP 502" in problem


def test_markup_in_a_log_stays_text(tab, web, history):
    markup = "</pre><b id=made>x</b>{,}"
    payload = {"triggerReason": markup, "serial": 12345678901234567890123}
    history.load(
        [
            record(markup, 0, 2, markup, markup, payload),
            record(markup, 1, 4, markup, markup),
            *status(markup, -9, 1, markup, markup),
            *charge(markup, -700, markup),
        ]
    )

    tab.open(web.url, station=markup)
    request, response = tab.expand(0)
    assert request == f'{{\n  "triggerReason": "{markup}",\n  "serial": {payload["serial"]}\n}}'
    assert markup in response
    assert tab.texts(".method, .tags, .id")[:3] == [markup] * 3
    assert tab.all("#made") == []

    for parameters in (
        {},
        {"station": markup, "transaction": markup},
        {"station": "x", "to": markup},
        {"station": markup.upper()},
        {"id": markup},
    ):
        tab.open(web.url, **parameters)
        assert markup in tab.texts("main")[0]
        assert tab.all("#made") == []


def test_the_page_asks_for_the_token_and_keeps_it_out_of_the_url(tab, history, monkeypatch):
    monkeypatch.setenv("STATIONDB_TOKEN", "0123456789abcdef")
    with history.serve() as web:
        for token in "wrong", "пароль":
            tab.open(web.url, station="nowhere")
            assert tab.one("#problem").text == "This server needs its token."
            tab.fill(token=token)
            tab.follow("#login button")
            assert tab.one("#problem").text == "That token is wrong."

        tab.fill(token="0123456789abcdef")
        tab.follow("#login button")
        assert "There is no station" in tab.one("main").text
        assert tab.driver.current_url == web.url + "?station=nowhere"


CUT_TIMES = """return [...document.querySelectorAll('time')].filter(time => {
    const box = time.getBoundingClientRect();
    return box.right > innerWidth || time.scrollWidth > Math.ceil(box.width) + 1
        || time.getClientRects().length > 1;
}).length"""


def test_the_fleets_filter_is_not_cut_off_on_a_phone(tab, web, history):
    history.load(command("phone", ago(1), "Heartbeat", {}))
    tab.resize(PHONE)
    tab.open(web.url)
    shown = tab.one("#filter select").size["width"]
    tab.run("document.querySelector('#filter select').style.minWidth = 'max-content'")
    assert tab.one("#filter select").size["width"] == shown


@pytest.mark.parametrize("width", [PHONE, 801, 1101])
def test_every_screen_fits_whatever_the_names(tab, web, history, width):
    name = "W" * 255
    history.load(
        [
            record(name, ago(9), 2, name, name, {"text": 'Säule 充电 😀 \u202e"', "long": name}),
            *status(name, ago(10), 1, name, name),
            *charge(name, ago(900), name),
        ]
    )

    tab.resize(width)
    for parameters in (
        {},
        {"station": name},
        {"station": name, "view": "charges"},
        {"station": name, "transaction": name},
        {"station": name.lower(), "from": moment(0)},
        {"id": name},
    ):
        tab.open(web.url, **parameters)
        time.sleep(0.05)  # The chart is drawn in the next frame.
        assert tab.run("return document.documentElement.scrollWidth") <= width, list(parameters)
        assert tab.run(CUT_TIMES) == 0, list(parameters)
    assert '"text": "Säule 充电 😀 \\u202e\\""' in tab.texts(".request")[0]
