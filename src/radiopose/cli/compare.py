from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from radiopose.cli.options import Data, ProtocolOption, Settings, SplitOption, parse_settings

app = typer.Typer()


class _ManyTests(TyperCommand):
    """Every path after `--test` is test data. Left alone, the second would be trained on as DATA."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        in_test = False
        for word in args:
            if word.startswith("-"):
                in_test = word.partition("=")[0] == "--test"
            elif in_test and spelt_out[-1] != "--test":
                spelt_out.append("--test")
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


@app.command(cls=_ManyTests)
def compare(
    data: Data,
    test: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DATA...", help="Test data, scored folder by folder. Default: a data set's own."
        ),
    ] = None,
    study: Annotated[
        str, typer.Option(metavar="NAME", help="methods, ablation, students, sensors, distillation or bins.")
    ] = "methods",
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Folder for tables, plots and models.")
    ] = Path("comparison"),
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Methods to compare, such as default,ckdformer.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Training time for each run. Default: 60.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(help="Epochs for each run, in place of the default budget.")
    ] = None,
    seeds: Annotated[int, typer.Option(help="Repeat each run with this many seeds.")] = 1,
    each_subject: Annotated[
        bool, typer.Option("--each-subject", help="Hold out each subject in turn.")
    ] = False,
    published: Annotated[
        bool,
        typer.Option("--published", help="Use each method's own recipe, as `train` does. Slow on a CPU."),
    ] = False,
    settings: Settings = None,
    split: SplitOption = None,
    protocol: ProtocolOption = None,
) -> None:
    """Train several methods on one split, and tabulate and plot them. The same command resumes."""
    from radiopose.learning import comparison
    from radiopose.learning.tables import as_markdown

    rows, caption, _ = comparison.compare(
        data,
        output,
        test or (),
        study,
        methods=[name.strip() for names in method or () for name in names.split(",")],
        budget=budget,
        epochs=epochs,
        seeds=seeds,
        each_subject=each_subject,
        published=published,
        settings=parse_settings(settings),
        split=split,
        protocol=protocol,
    )
    typer.echo(as_markdown(rows, caption), nl=False)
    typer.echo(f"Wrote {output / study}.md, .csv, .tex, .json, .png and -curves.png.", err=True)
