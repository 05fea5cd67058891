import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect, sync_playwright

from experiments.explorer.server import ExplorerServer

VIEWPORT = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def get_json():
    with ExplorerServer(0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def request(path, **headers):
            connection = HTTPConnection("127.0.0.1", server.server_port)
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            status, body = response.status, json.load(response)
            connection.close()
            return status, body

        yield request
        server.shutdown()


def test_nudge_view_gives_the_figures_of_the_lesson(get_json):
    status, body = get_json("/api/nudge?k=512")
    assert status == 200
    launch, overall, baselines = body["readouts"].values()
    assert list(launch.values()) == ["0.31 m", "1.45 m/s", "0.11 m", "3.27 m", "miss"]
    assert (overall["Success"], overall["Mean real miss"]) == ("0.0 %", "2.44 m")
    assert list(baselines.values()) == ["2.6 %", "39", "35.8", "20.8", "16.5", "13.5", "4.7"]
    assert body["readings"][-1] == [None, None]  # behind the curtain


@pytest.mark.parametrize("query", ["k=", "k=513", "k=1.5", "sigma=nan", "sigma=-1", "launch=60", "estimator=other"])
def test_invalid_value_is_refused_by_name(get_json, query):
    status, body = get_json(f"/api/nudge?{query}")
    assert status == 400 and body["error"].startswith(f"{query.partition('=')[0]} must be")


def test_server_serves_only_its_own_files_and_host_names(get_json):
    assert get_json("/server.py")[0] == 404
    assert get_json("/api/controls", Host="courtyard.test")[0] == 403
    assert get_json("/api/controls", Host="localhost:8000")[0] == 200  # a forwarded port


@contextmanager
def start_explorer(log_path, port=0):
    command = [sys.executable, "-m", "experiments.explore", "--no-browser", f"--port={port}"]
    environment = {**os.environ, "JAX_LOG_COMPILES": "1"}
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment, text=True) as server,
    ):
        try:
            yield server, next(match[0] for line in server.stdout if (match := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.kill()


class Explorer:
    """The explorer's page, addressed through roles and accessible names."""

    def __init__(self, page):
        self.page = page

    def get_box(self, label):
        return self.page.get_by_role("spinbutton", name=label)

    def enter_value(self, label, text):
        self.get_box(label).fill(text)
        self.get_box(label).press("Tab")

    def get_readout(self, term):
        return self.page.locator(f"dt:text-is('{term}') + dd")

    def assert_fits_viewport(self):
        for element in self.page.locator("#floor, #chart, #legend, #readouts, #controls, .hint:visible").all():
            box = element.bounding_box()
            assert box["x"] + box["width"] <= VIEWPORT["width"] and box["y"] + box["height"] <= VIEWPORT["height"]
        assert self.page.evaluate("document.documentElement.scrollHeight") <= VIEWPORT["height"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_explorer_in_a_browser(tmp_path):
    expect.set_options(timeout=90_000)
    log_path, foreign_requests, script_errors = tmp_path / "compilations.log", [], []
    with start_explorer(log_path) as (server, url), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=VIEWPORT)
        page.on("pageerror", lambda error: script_errors.append(error))
        page.route(
            lambda address: not address.startswith(url),
            lambda route: (foreign_requests.append(route.request.url), route.abort()),
        )
        explorer, compilation_count = Explorer(page), log_path.read_text().count("Compiling")
        page.goto(url)
        check_readouts(explorer)
        page.screenshot(path=tmp_path / "nudge.png")
        check_arrows_near_a_wall(explorer)
        check_controls(explorer)
        page.screenshot(path=tmp_path / "invalid.png")
        check_reload(explorer)
        assert log_path.read_text().count("Compiling") == compilation_count > 0
        check_maze(explorer)
        page.screenshot(path=tmp_path / "maze.png")

        server.kill()
        expect(page.get_by_role("alert").filter(has_text="does not respond")).to_be_visible()
        expect(page.get_by_role("slider").first).to_be_disabled()
        expect(page.locator("#readouts")).to_be_hidden()
        page.screenshot(path=tmp_path / "disconnected.png")
    assert not foreign_requests and not script_errors


def check_readouts(explorer):
    explorer.enter_value("Budget K", "512")
    expected = {
        "Position error": "0.31 m",
        "Velocity error": "1.45 m/s",
        "Imagined miss": "0.11 m",
        "Real miss": "3.27 m",
        "Outcome": "miss",
        "Success": "0.0 %",
        "Blind trials, measured mean": "35.8",
        "Adaptive trials, median": "16.5",
        "Break-even ratio at K = 177": "4.7",
    }
    for term, value in expected.items():
        expect(explorer.get_readout(term)).to_have_text(value)
    expect(explorer.page.get_by_role("img", name="real miss 3.27 m")).to_be_visible()
    expect(explorer.page.get_by_role("img", name="Success (%)")).to_be_visible()
    explorer.assert_fits_viewport()


def check_arrows_near_a_wall(explorer):
    explorer.enter_value("Launch", "7")
    floor = explorer.page.get_by_role("img", name="launch 7")
    expect(floor).to_be_visible()
    outer = floor.bounding_box()
    for layer in ("believed state", "nudge"):
        tip = floor.locator(f"[data-layer='{layer}'] polygon").bounding_box()
        assert outer["y"] <= tip["y"] + tip["height"] / 2 <= outer["y"] + outer["height"] and tip["width"] > 3


def check_controls(explorer):
    page, slider = explorer.page, explorer.page.get_by_role("slider", name="Budget K")
    slider.press("Home")
    for budget in (2, 3, 4, 6, 8, 12, 16):
        slider.press("ArrowRight")
        expect(explorer.get_box("Budget K")).to_have_value(str(budget))

    explorer.enter_value("Budget K", "128")
    explorer.enter_value("Sensor noise", "0.015")
    for sigma, success in (("0.01", "50.0 %"), ("0.005", "91.7 %"), ("0", "98.3 %"), ("0", "98.3 %")):
        explorer.get_box("Sensor noise").press("ArrowDown")
        expect(explorer.get_box("Sensor noise")).to_have_value(sigma)
        expect(explorer.get_readout("Success")).to_have_text(success)

    for text, shown in (("9999", "“9999”"), ("", "empty")):
        explorer.enter_value("Budget K", text)
        expect(page.get_by_role("alert").filter(has_text=f"from 1 to 512, not {shown}")).to_be_visible()
        expect(explorer.get_box("Budget K")).to_have_value("128")
    explorer.enter_value("Sensor noise", "0.02")
    expect(explorer.get_readout("Success")).to_have_text("23.3 %")


def check_reload(explorer):
    explorer.page.get_by_role("combobox", name="Estimator").select_option("true_state")
    explorer.enter_value("Budget K", "16")
    expect(explorer.get_readout("Success")).to_have_text("35.0 %")
    explorer.page.reload()
    expect(explorer.get_readout("Success")).to_have_text("35.0 %")
    expect(explorer.get_box("Launch")).to_have_value("7")


def check_maze(explorer):
    page = explorer.page
    page.get_by_role("link", name="The maze").click()
    expect(explorer.get_readout("Outcome")).to_have_text("docked")
    first_distance = float(explorer.get_readout("Distance to the goal").inner_text().split()[0])
    assert first_distance == pytest.approx(6, abs=0.11)
    plan = page.locator("[data-layer='plan, as predicted'] polyline")
    first_plan = plan.get_attribute("points")
    assert len(first_plan.split()) == 1 + int(explorer.get_readout("Steps per plan").inner_text())

    page.get_by_role("slider", name="Step").press("End")
    last_step = int(explorer.get_readout("Steps").inner_text()) - 1
    expect(page.get_by_role("img", name=f"step {last_step} of")).to_be_visible()
    assert float(explorer.get_readout("Distance to the goal").inner_text().split()[0]) < 0.6
    assert plan.get_attribute("points") != first_plan

    page.get_by_role("button", name="Play").click()  # restarts from the first step
    expect(explorer.get_box("Step")).to_have_value(re.compile(r"^1\d$"))
    page.get_by_role("button", name="Pause").click()
    explorer.assert_fits_viewport()
