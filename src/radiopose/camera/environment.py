"""The teacher's own Python environment.

MediaPipe 0.10.21 is the last release that carries its model and reports to nobody. It needs NumPy 1
and protobuf 4, which training cannot use, so it lives apart and is reached through a pipe.
"""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from radiopose.core.errors import RadioposeError
from radiopose.core.files import atomic_folder

log = logging.getLogger(__name__)

# Installed without their other dependencies (JAX, OpenCV and more), which pose tracking does not use.
PACKAGES = ("mediapipe==0.10.21", "numpy==1.26.4", "protobuf==4.25.8", "attrs==25.3.0")
PYTHONS = ((3, 12), (3, 11), (3, 10), (3, 9))  # those that this MediaPipe has wheels for


def folder() -> Path:
    cache = os.environ.get("RADIOPOSE_CACHE") or Path.home() / ".cache" / "radiopose"
    return Path(cache) / "mediapipe-0.10.21"


def interpreter(environment: Path | None = None) -> Path:
    return (environment or folder()) / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def is_installed() -> bool:
    return interpreter().exists()


def install() -> None:
    """Fetch the packages with pip, from the index that it is set to use."""
    if is_installed():
        return
    python = _suitable_python()
    log.info(f"Installing MediaPipe in {folder()} (about 160 MB).")
    if folder().exists():  # Its Python has been removed since.
        shutil.rmtree(folder())
    with atomic_folder(folder()) as draft:
        _run(*python, "-m", "venv", draft)
        _run(interpreter(draft), "-m", "pip", "install", "--no-deps", "--only-binary", ":all:", *PACKAGES)


def _suitable_python() -> list[str]:
    if sys.version_info[:2] in PYTHONS:
        return [sys.executable]
    for major, minor in PYTHONS:
        command = ["py", f"-{major}.{minor}"] if os.name == "nt" else [f"python{major}.{minor}"]
        if shutil.which(command[0]) and not subprocess.run([*command, "-V"], capture_output=True).returncode:
            return command
    raise RadioposeError(
        "The camera teacher needs Python 3.9 to 3.12 beside this one. Install Python 3.12 so that "
        "`python3.12` (on Windows, `py -3.12`) runs it, and try again."
    )


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = " ".join((done.stderr or done.stdout).strip().splitlines()[-2:])
        raise RadioposeError(f"MediaPipe could not be installed. Check the network and try again. {cause}")
