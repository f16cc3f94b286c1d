"""The manual's examples: those that need no hardware or download are run, and the rest are parsed."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
import typer

from radiopose.cli import app
from radiopose.monitor.settings import MonitorSite
from radiopose.simulation import Room

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_WHOLE = "README", "training", "simulator", "recordings", "architecture"
# Less data and training than the manual asks for.
SMALL_ROOM = Room(people=1, takes=1, seconds=4)


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [(language, text) for language, text in found if language in languages]


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [[word for word in words if word != "&"] for words in lines if words]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_parse_settings_load_and_links_lead_somewhere(page, tmp_path):
    for _, text in blocks(page, "sh"):
        for program, *words in commands(text):
            command = typer.main.get_command(app)
            while program == "radiopose" and hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            if program == "radiopose":
                command.make_context(program, words)
    for _, text in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(text, "utf-8")
        (Room if page.stem in ("simulator", "radar") else MonitorSite).load(tmp_path / "example.toml")
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem in RUN_WHOLE], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch):
    import radiopose.simulation

    write_set, small = radiopose.simulation.write_set, SMALL_ROOM.model_dump(exclude_unset=True)
    monkeypatch.setattr(
        radiopose.simulation, "write_set", lambda room, folder: write_set(room.but(**small), folder)
    )
    monkeypatch.chdir(tmp_path)
    ran = 0
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            with monkeypatch.context() as patch:  # An example may register a method.
                from radiopose.learning import method

                patch.setattr(method, "METHODS", dict(method.METHODS))
                patch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
                exec(text, vars(main))
            ran += 1
            continue
        for program, *words in commands(text):
            if program == "echo":
                Path(words[2]).write_text(words[0])
            elif program == "radiopose" and words[0] not in ("demo", "serve"):
                assert not app(words + ["--epochs=1"] * (words[0] == "train"), standalone_mode=False)
                ran += 1
    assert ran
