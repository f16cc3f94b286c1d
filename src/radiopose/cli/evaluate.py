"""`evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from radiopose.cli.options import Data, JsonFlag, ProtocolOption, SplitOption

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `train`.")],
    data: Data,
    as_json: JsonFlag = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also write a page of tables, curves and skeletons."),
    ] = None,
    split: SplitOption = None,
    protocol: ProtocolOption = None,
    part: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The part of a public data set: test, validate, train or all. By default, whoever was held "
            "out from training, or else test.",
        ),
    ] = None,
) -> None:
    """Score a model, beside trivial baselines, on recordings that it has not seen."""
    from radiopose.evaluation.evaluate import evaluate
    from radiopose.evaluation.summary import summary

    result = evaluate(model, data, split=split, protocol=protocol, part=part, report=report)
    typer.echo(json.dumps(result, indent=2, allow_nan=False) if as_json else summary(result))
    for warning in result["warnings"]:
        log.warning(warning)
    if report:
        log.info("Wrote %s", report)
