"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...", help="Recordings, folders of them, a public data set, captures or logs."
    ),
]
SplitOption = Annotated[
    str | None,
    typer.Option(
        "--split",
        metavar="NAME",
        help="A public data set's split. MM-Fi has random (the default), cross-subject and cross-scene; "
        "none ignores the official split.",
    ),
]
ProtocolOption = Annotated[
    str | None,
    typer.Option(
        "--protocol", metavar="N", help="MM-Fi's actions: 1 daily, 2 rehabilitation, 3 all (the default)."
    ),
]
HoldOut = Annotated[
    list[str] | None,
    typer.Option(
        "--hold-out",
        metavar="WHAT",
        help="Subjects or groups to keep from training, such as p3, p3,p4 or group=day2.",
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a method's recipe, such as learning_rate=0.001."),
]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """The values stay text: the recipe knows their types."""
    pairs = [setting.partition("=") for setting in settings or []]
    if malformed := [key for key, equals, _ in pairs if not equals]:
        raise typer.BadParameter(f"write {malformed[0]}=VALUE", param_hint="--set")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}
