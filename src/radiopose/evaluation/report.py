"""One HTML page that needs nothing else."""

from importlib.metadata import version

import jinja2

from radiopose.core.files import StrPath, atomic_file
from radiopose.evaluation import figures, summary
from radiopose.evaluation.results import Result
from radiopose.evaluation.scorer import SPEEDS, Scorer


def write_report(result: Result, scorer: Scorer, path: StrPath) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("radiopose.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    unit, factor = summary.shown_unit(result)
    page = templates.get_template("report.html").render(
        result=result,
        card=scorer.card,
        summary=summary,
        number=summary.number,
        unit=unit,
        factor=factor,
        figures=figures,
        charts=figures.charts(scorer, unit, factor),
        gallery=figures.gallery(scorer),
        speeds=SPEEDS,
        version=version("radiopose"),
    )
    with atomic_file(path) as draft:
        draft.write_text(page, "utf-8", "replace")
