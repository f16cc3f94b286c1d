import shutil
import subprocess
from pathlib import Path

import pytest

SDR = Path(__file__).parents[2] / "sdr"
SYSTEM_PYTHON = "/usr/bin/python3"


@pytest.fixture(autouse=True)
def gnuradio(need):
    need(shutil.which("grcc") and Path(SYSTEM_PYTHON).exists(), "the system has no GNU Radio")


def test_the_simulated_flowgraph_gives_a_detected_target(cli, tmp_path):
    run = [SYSTEM_PYTHON, SDR / "run.py", tmp_path / "sweeps", "--seconds", "0.3"]
    subprocess.run(run, check=True, timeout=300)
    text = cli("radar", tmp_path / "sweeps.sigmf-meta", "--bandwidth", 25e6, "--sweep", 1e-3).stdout
    assert "300 simulated sweeps" in text
    _, range_m, speed, _ = map(float, text.splitlines()[-1].split())
    assert (range_m, speed) == pytest.approx((12, 0.8), abs=0.1)
    assert "already recorded" in subprocess.run(run, capture_output=True, text=True).stderr


def test_the_usrp_flowgraph_compiles(tmp_path):
    """It is compiled only: running it would transmit."""
    script = "import pathlib, run, sys; run.compile_flowgraph(pathlib.Path(sys.argv[1]), transmit=True)"
    subprocess.run([SYSTEM_PYTHON, "-B", "-c", script, tmp_path], cwd=SDR, check=True, timeout=300)
    program = (tmp_path / "fmcw.py").read_text()
    assert program.count("set_start_time(uhd.time_spec(1.0))") == 2
    assert "self.simulated_" not in program
