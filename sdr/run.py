"""Run fmcw.grc without a screen, under the Python that has GNU Radio.

Other options go to the flowgraph: --seconds, --carrier, --bandwidth, --sweep, --latency, --device,
--tx-gain and --rx-gain. See docs/radar.md.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

WARNING = """Transmitting. You answer for what you radiate: check that your country's spectrum rules allow
a sweep of this width and power in this band, or work in a shielded room."""


def compile_flowgraph(folder: Path, transmit: bool) -> Path:
    """The program that GNU Radio generates, with either the USRP's blocks or the simulated ones."""
    flowgraph = yaml.safe_load(Path(__file__).with_name("fmcw.grc").read_text(encoding="utf-8"))
    for block in flowgraph["blocks"]:
        kind = block["name"].partition("_")[0]
        if kind in ("usrp", "simulated"):
            block["states"]["state"] = "enabled" if (kind == "usrp") == transmit else "disabled"
    (folder / "fmcw.grc").write_text(yaml.safe_dump(flowgraph), encoding="utf-8")
    done = subprocess.run(["grcc", "-o", folder, folder / "fmcw.grc"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return folder / "fmcw.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("output", help="writes OUTPUT.sigmf-meta and OUTPUT.sigmf-data")
    parser.add_argument("--transmit", action="store_true", help="use a USRP, and radiate; else simulate")
    arguments, rest = parser.parse_known_args()
    output = arguments.output.removesuffix(".sigmf-meta")
    if Path(f"{output}.sigmf-meta").exists() or Path(f"{output}.sigmf-data").exists():
        sys.exit(f"error: {output} is already recorded. Choose another name.")
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    print(
        WARNING if arguments.transmit else "Simulating a mover at 12 m; nothing is transmitted.", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        program = compile_flowgraph(Path(folder), arguments.transmit)
        sys.exit(subprocess.call([sys.executable, program, *rest, f"--output={output}.sigmf-meta"]))


if __name__ == "__main__":
    main()
