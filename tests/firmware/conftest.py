import shutil
import subprocess
from pathlib import Path

import pytest

from radiopose.sensors.settings import settings_of
from tests.firmware.boards import Board

LOGIC = Path(__file__).parents[2] / "firmware" / "components" / "logic"
FLAGS = (
    "-std=gnu11 -g -Wall -Wextra -Wconversion -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
)


@pytest.fixture(scope="session")
def program(need, tmp_path_factory):
    """The firmware's logic, built for this computer with sanitizers."""
    compiler = need(shutil.which("cc"), "there is no C compiler")
    path = tmp_path_factory.mktemp("firmware") / "host"
    probe = subprocess.run(
        [compiler, "-fsanitize=address,undefined", "-xc", "-", "-lmbedcrypto", "-o", path],
        input=b"#include <mbedtls/constant_time.h>\nint main(void) { return 0; }",
        capture_output=True,
    )
    need(probe.returncode == 0, "Mbed TLS (libmbedtls-dev) or the compiler's sanitizers are not installed")
    sources = [*LOGIC.glob("*.c"), Path(__file__).with_name("host.c")]
    subprocess.run([compiler, *FLAGS.split(), f"-I{LOGIC}", *sources, "-lmbedcrypto", "-o", path], check=True)
    return path


@pytest.fixture
def flash(program, tmp_path):
    """`flash(site)` gives a board for each of its nodes, provisioned and switched off."""
    boards = []

    def flash(site):
        settings, key = settings_of(site), site.require_key()
        boards.extend(
            Board(program, tmp_path, mac, key, settings[room]) for mac, (room, _) in site.nodes.items()
        )
        return boards

    yield flash
    for board in boards:
        board.power_off()
