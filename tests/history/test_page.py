"""The built-in page, in Debian's Chromium. SCREENSHOT=FILE saves the README's picture."""

import os
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.harness.history import fleet_log, record
from tests.harness.server import wait_until

RANGE = {"from": "2025-03-01", "to": "2025-03-09"}


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.all(selector)[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.driver.execute_script(script, selector)

    def settle(self):
        script = "return !window.isOld && document.querySelector('main')?.ariaBusy === 'false'"
        wait_until(lambda: self.driver.execute_script(script))

    def open(self, url, **parameters):
        self.driver.get(f"{url}?{urlencode(parameters)}" if parameters else url)
        self.settle()

    def follow(self, selector):
        """Clicks something that loads another page."""
        self.driver.execute_script("window.isOld = true")
        self.one(selector).click()
        self.settle()

    def fill(self, **fields):
        for name, value in fields.items():
            self.one(f"[name={name}]").clear()
            self.one(f"[name={name}]").send_keys(value)

    def expand(self, index):
        """Returns the request and the response."""
        row = self.all("details")[index]
        row.find_element(By.TAG_NAME, "summary").click()
        wait_until(lambda: row.find_element(By.CLASS_NAME, "request").text)
        return [block.text for block in row.find_elements(By.TAG_NAME, "pre")]


@pytest.fixture(scope="module")
def tab():
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--window-size=1200,820",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as driver:
        yield Tab(driver)


def test_the_start_page_leads_to_the_benchmarks_rows(tab, web, history, stationdb):
    tab.open(web.url)
    assert "Nothing is stored yet" in tab.one("#start").text

    stationdb("bench", "ocpp", "--port", history.server.port, "--count", 600, "--partitions", 3)
    tab.open(web.url)
    assert tab.texts("#stations a") == ["CS-000000", "CS-000001", "CS-000002"]
    tab.follow("#stations a")
    assert tab.one("#count").text.startswith("50 of ")


def test_search_page_share_and_look_up(tab, web, history):
    station, end = "CS-004213", 4209 * 60
    event = {
        "eventType": "Started",
        "triggerReason": "CablePluggedIn",
        "evse": {"id": 1, "connectorId": 2},
    }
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
    tab.open(web.url)
    tab.fill(station=station, **RANGE)
    tab.follow("#search button")

    assert tab.one("#count").text == "50 of 4,213 results"
    assert {"84 ms", "error, 1.3 s", "no response"} <= set(tab.texts(".outcome"))
    request, response = tab.expand(1)
    assert '\n  "triggerReason": "CablePluggedIn",\n' in request
    assert '"status": "Accepted"' in response
    if path := os.environ.get("SCREENSHOT"):
        tab.driver.save_screenshot(path)

    newest = tab.texts("time")
    tab.follow(".older")
    older = tab.texts("time")
    assert newest + older == sorted({*newest, *older}, reverse=True)
    assert tab.one("#count").text == "50 of 4,163 results"

    shared = tab.driver.current_url
    tab.follow("#newest")
    assert tab.texts("time") == newest
    tab.open(shared + "&utm_source=mail")
    assert tab.texts("time") == older
    assert tab.one("[name=station]").get_attribute("value") == station

    tab.fill(connector="2", method="TransactionEvent, UnlockConnector")
    tab.follow("#search button")
    assert tab.texts("#commands .id") == ["c41", "c40"]
    assert not tab.one(".older").is_displayed()

    tab.fill(id="c40")
    tab.follow("#lookup button")
    assert tab.texts("#commands .tags") == [f"{station} · connector 2"]

    tab.open(web.url, station=station, count_cap=1000, **RANGE)
    assert tab.one("#count").text == "50 of more than 1,000 results"
    tab.open(web.url, station=station, cursor="cut")
    assert "is broken" in tab.one("#problem").text


def test_markup_in_a_log_stays_text(tab, web, history):
    markup = "</pre><b id=made>x</b>{,}"
    payload = {"triggerReason": markup, "serial": 12345678901234567890123}
    history.load(
        [record(markup, 0, 2, markup, markup, payload), record(markup, 1, 4, markup, markup)]
    )

    tab.open(web.url, station=markup, **RANGE)
    request, response = tab.expand(0)
    assert request == f'{{\n  "triggerReason": "{markup}",\n  "serial": {payload["serial"]}\n}}'
    assert markup in response
    assert tab.texts(".method, .tags, .id") == [markup] * 3
    assert tab.all("#made") == []

    tab.open(web.url, station="x", to=markup)
    assert markup in tab.one("#problem").text
    tab.open(web.url)
    assert markup in tab.texts("#stations a")
    assert tab.all("#made") == []


def test_the_page_asks_for_the_token_and_keeps_it_out_of_the_url(tab, history, monkeypatch):
    monkeypatch.setenv("STATIONDB_TOKEN", "0123456789abcdef")
    with history.serve() as web:
        tab.open(web.url, station="nowhere")
        for token, shown in (
            ("wrong", "That token is wrong"),
            ("0123456789abcdef", "0 of 0 results"),
        ):
            tab.fill(token=token)
            tab.one("#login button").click()
            wait_until(lambda shown=shown: shown in tab.one("main").text)
        assert tab.driver.current_url == web.url + "?station=nowhere"
