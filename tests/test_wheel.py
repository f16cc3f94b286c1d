"""The built wheel, away from the checkout, runs the demo and the live page."""

import json
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from urllib.request import urlopen

from hatchling.builders.wheel import WheelBuilder
from PIL import Image


def test_the_wheel_runs_the_demo_and_the_live_page(cli, tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import radiopose as r; print(r.__file__)"], **place
    )
    assert str(tmp_path) in where.decode()

    assert "SIMULATED" in cli("demo", "--epochs", 1, **place).stdout
    assert "SIMULATED" in (tmp_path / "radiopose-demo" / "report.html").read_text("utf-8").upper()
    with Image.open(tmp_path / "radiopose-demo" / "demo.gif") as animation:
        assert animation.n_frames > 100

    live = [sys.executable, "-m", "radiopose", "demo", "--live", "--http", "127.0.0.1:0"]
    with subprocess.Popen(live, stderr=subprocess.PIPE, text=True, **place) as server:
        try:
            address = next(
                found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+\d", line))
            )
            assert b"<script" in urlopen(address).read()
            deadline = time.monotonic() + 60
            while not (room := json.load(urlopen(f"{address}/api/rooms"))[0])["keypoints"]:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert room["simulated"] and len(room["keypoints"]) == 17
        finally:
            server.terminate()
