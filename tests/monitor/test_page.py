"""The page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from radiopose.monitor.demo import DemoSite
from radiopose.monitor.server import Server
from radiopose.sensors.virtual import VirtualNodes
from tests.sites import free_port
from tests.waiting import until

TOKEN = "a-token-of-some-length"
MARKUP = '<img src="x"> & Co'
INKED = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
    .filter((value, n) => n % 4 == 3 && value > 150).length"""
expect.set_options(timeout=60_000)


@pytest.fixture
def page(need):
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not installed")
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
        yield page
    assert not problems


def test_a_shift_at_the_page(page, tiny_model, tiny_take, monkeypatch):
    port = free_port()
    monkeypatch.setenv("RADIOPOSE_TOKEN", TOKEN)
    site = DemoSite.of(tiny_take)
    site = site.model_copy(update={"rooms": {MARKUP: site.rooms["room"]}})
    addresses = {"http": f"127.0.0.1:{port}", "udp": "127.0.0.1:0"}
    with Server(tiny_model, site, **addresses) as server:
        page.goto(server.url)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button").click()
        expect(page.locator("#headline")).to_contain_text("Waiting for nodes")
        expect(page.locator("#name")).to_have_text(MARKUP)
        assert page.locator("main img").count() == 0 and page.locator("#stage").evaluate(INKED) == 0

        with VirtualNodes(site, tiny_take, server.source.address):
            expect(page.locator("#simulated")).to_contain_text("SIMULATED")
            expect(page.locator("#heard")).to_have_text("12 of 12 links heard")
            until(lambda: all(page.locator(name).evaluate(INKED) > 50 for name in ("#stage", "#waterfall")))

            page.get_by_role("button", name="Draw a zone").click()
            box = page.locator("#stage").bounding_box()
            for x, y in ((0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98)):
                page.locator("#stage").click(position={"x": x * box["width"], "y": y * box["height"]})
            page.get_by_label("Name").fill(MARKUP)
            page.get_by_role("button", name="Save zone").click()
            expect(page.locator("#alarms")).to_contain_text(f"Danger zone “{MARKUP}”")
            expect(page).to_have_title(re.compile("ALERT"))
            expect(page.locator("#sound")).to_be_hidden()

            page.set_viewport_size({"width": 360, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            page.get_by_role("button", name="Acknowledge").first.click()
            until(lambda: any(alert.acknowledged for alert in server.store.alerts()))

    expect(page.locator("#stale")).to_contain_text("Nothing here is live")
    expect(page.locator("#verdict")).to_have_text("Not connected")
    with Server(None, site, **addresses):
        expect(page.locator("#stale")).to_be_hidden()
        expect(page.locator("#notes")).to_contain_text("Fall alerts unavailable")
