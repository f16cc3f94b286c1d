"""`radar`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from radiopose.cli.options import JsonFlag
from radiopose.core.files import require_not_input

app = typer.Typer()
_LINES = 20


@app.command()
def radar(
    file: Annotated[Path, typer.Argument(metavar="FILE.sigmf-meta", help="Dechirped sweeps.")],
    bandwidth: Annotated[float, typer.Option(metavar="HZ", help="Of a sweep, such as 25e6.")],
    sweep: Annotated[
        float, typer.Option(metavar="SECONDS", help="From one sweep to the next, such as 0.001.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="RECORDING", help="Write a recording (.npz).")
    ] = None,
    rate: Annotated[float, typer.Option(metavar="HZ", help="The recording's frames per second.")] = 30,
    plot: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Draw it (.png, .svg or .pdf).")
    ] = None,
    first_sample: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Where the first sweep starts; found if left out.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find what moves in a file of FMCW radar sweeps, and turn it into a recording."""
    from radiopose.formats.kinds import check_recording_output
    from radiopose.formats.sweeps import Sweeps

    sweeps = Sweeps(file, bandwidth, sweep, first_sample)
    for path in filter(None, [output, plot]):
        require_not_input(path, sweeps.file.path, sweeps.file.data)
    if output:
        check_recording_output(output)
    if plot:
        from radiopose.plots.files import check_suffix
        from radiopose.plots.radar import draw_survey

        check_suffix(plot)
    survey = sweeps.survey()
    if output:
        sweeps.to_recording(rate).save(output)
    if plot:
        draw_survey(survey, plot)
    facts = survey.to_json()
    typer.echo(json.dumps(facts, allow_nan=False) if as_json else _summary(facts))
    for path in filter(None, [output, plot]):
        typer.echo(f"Wrote {path}.", err=True)


def _summary(facts: dict[str, Any]) -> str:
    text = (
        "{sweeps:,} {kind}sweeps from sample {first_sample:,}, at {ghz:g} GHz, on {receivers} receiver(s)\n"
        "Range resolution {range_resolution_m:.2f} m, up to {max_range_m:.0f} m\n"
        "Speed resolution {speed_resolution_m_s:.2f} m/s, up to {max_speed_m_s:.1f} m/s either way\n"
        "Strongest static echo at {strongest_static_m:.1f} m\n"
    ).format(kind="simulated " * facts["synthetic"], ghz=facts["carrier_hz"] / 1e9, **facts)
    strongest = list({target["time_s"]: target for target in facts["targets"][::-1]}.values())[::-1]
    if not strongest:
        return text + "No moving target."
    text += f"Movement in {len(strongest):,} of {len(facts['motion']):,} looks. The strongest targets "
    text += "(--json has all):\n  time s  range m  speed m/s  SNR dB"
    for target in strongest[:: -(-len(strongest) // _LINES)]:
        text += "\n{time_s:8.2f} {range_m:8.2f} {speed_m_s:+10.2f} {snr_db:7.0f}".format(**target)
    return text
