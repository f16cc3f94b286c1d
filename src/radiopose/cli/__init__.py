"""The command line. Commands are thin, and import what they need only when they run."""

import io
import logging
import os
import signal
import sys

import typer

from radiopose.cli import compare, demo, evaluate, files, models, predict, radar, sensors, serve, simulate
from radiopose.core.errors import RadioposeError

app = typer.Typer(
    help="Human pose from radio alone: WiFi channel state information or radar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (demo, models, evaluate, predict, compare, simulate, files, radar, sensors, serve):
    app.add_typer(group.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot spell every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("radiopose")
    log.addHandler(logging.StreamHandler())
    log.setLevel(
        logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR
    )  # one voice under torchrun
    log.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    try:
        app(prog_name="radiopose")
    except RadioposeError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except MemoryError:
        sys.exit("error: there is not enough memory for this input. Split it into shorter parts.")
