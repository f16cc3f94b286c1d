import csv
import json
import logging
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from radiopose.cli import app
from radiopose.core.errors import RadioposeError
from radiopose.evaluation.evaluate import evaluate
from radiopose.inference.card import Card
from radiopose.learning import comparison
from radiopose.learning.comparison import compare
from radiopose.learning.folds import hearing, make_folds
from radiopose.learning.method import make_recipe
from radiopose.learning.studies import STUDIES, Variant, variants_of
from radiopose.learning.tables import Result, as_csv, as_latex, as_markdown, summarise
from radiopose.simulation import Room, simulate_take

ROOM = Room(nodes={"a": (1, 1, 1.3), "b": (4, 1, 1.3), "c": (3, 4, 1.3)})


@pytest.fixture(scope="module")
def takes():
    return [
        simulate_take(ROOM, name, person, seconds=1) for person in range(3) for name in ("walking", "sitting")
    ]


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(comparison, "_plot", lambda *_: None)


def test_the_command_scores_each_test_folder_and_resumes(takes, tmp_path, monkeypatch):
    for number, (folder, take) in enumerate(zip(["train"] * 4 + ["one", "$two^"], takes, strict=True)):
        take.save(tmp_path / folder / f"{number}.npz")
    monkeypatch.chdir(tmp_path)
    command = "compare train --test one $two^ --method conformer --epochs 2 --set width=8 -o out"
    first = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert (
        first.stdout == (tmp_path / "out/methods.md").read_text(encoding="utf-8")
        and "SIMULATED" in first.stdout
    )
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "runs",
        *(f"methods{ending}" for ending in (".md", ".csv", ".tex", ".json", ".png", "-curves.png")),
    }
    (model,) = tmp_path.glob("out/runs/*/model")
    assert {take.name for take in Card.load(model).trained_on} == {"0", "1", "2", "3"}
    with (tmp_path / "out/methods.csv").open(encoding="utf-8") as file:
        rows = {(row["test"], row["variant"]): row for row in csv.DictReader(file)}
    scores = evaluate(model, "$two^")
    assert float(rows["$two^", "conformer"]["error_px"]) == pytest.approx(scores["mpjpe"])
    assert float(rows["$two^", "mean pose"]["error_px"]) == pytest.approx(
        scores["baselines"]["mean_pose"]["mpjpe"]
    )

    monkeypatch.setattr(comparison, "train", None)
    monkeypatch.setattr(comparison, "_plot", lambda *_: None)
    assert CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout == first.stdout


def test_each_subject_is_held_out_with_each_seed_within_the_budget(takes, tmp_path, no_plots):
    variants = [Variant("pair", "activity", {"width": 4, "batch": 2}, ("a>b", "b>a"))]
    rows, *_ = compare(takes[:4], tmp_path, variants=variants, each_subject=True, seeds=2, budget=0.1)
    assert [(row.variant, row.runs) for row in rows] == [("pair", 4), ("commonest activity", 2)]
    assert rows[0].means["training_seconds"] >= 0.1
    cards = [Card.load(model) for model in tmp_path.glob("runs/*/model")]
    seen = sorted((card.settings["seed"], *{take.subject for take in card.trained_on}) for card in cards)
    assert seen == [(0, "person1"), (0, "person2"), (1, "person1"), (1, "person2")]
    assert {card.radio.links for card in cards} == {("a>b", "b>a")}
    assert len(json.loads((tmp_path / "methods.json").read_bytes())["results"]) == 6


def test_test_data_is_never_trained_on(takes, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("radiopose"), "propagate", True)
    (fold,) = make_folds(takes, replace(takes[5], name="copy"), False, None, None)
    assert [source.load() for source in hearing(fold.training, ())] == takes[:5]
    assert "also test data" in caplog.text


def test_changed_labels_make_a_new_run(takes):
    moved = replace(takes[0], keypoints=takes[0].keypoints + 1)
    (fold,) = make_folds([takes[0], moved, replace(takes[0], name="renamed")], takes[5], False, None, None)
    first, changed, renamed = (take.digest for take in fold.training)
    assert first == renamed != changed


@pytest.mark.parametrize("study", STUDIES)
def test_every_study_has_valid_and_distinct_variants(study):
    variants = variants_of(study, (), Room().links)
    runs = {(method, make_recipe(method, dict(settings)), links) for _, method, settings, links in variants}
    assert len(runs) == len({variant.name for variant in variants}) == len(variants) >= 3


def test_sensors_come_in_every_combination():
    assert [len(variant.links) for variant in variants_of("sensors", (), Room().links)] == [2] * 6 + [
        6
    ] * 4 + [0]
    star = variants_of("sensors", (), ["ap>a/0", "ap>a/1", "ap>b"])
    assert [variant.name for variant in star] == ["a + ap", "ap + b", "a + ap + b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "table"}, "Choose from methods"),
        ({"methods": ["conformer", "nope"]}, "no method 'nope'"),
        ({"study": "students", "methods": ["pam"]}, "Leave --method out"),
        ({"study": "ablation", "settings": {"saf": "false"}}, "cannot take --set saf"),
        ({"budget": 0}, "greater than 0"),
        ({"seeds": 0}, "1 or more"),
        ({"test": ()}, "nothing to test on"),
        ({"each_subject": True}, "two or more people"),
    ],
)
def test_mistakes_are_refused_before_any_training(takes, tmp_path, options, message):
    with pytest.raises(RadioposeError, match=message):
        compare(takes[:2], tmp_path / "out", **{"test": takes[2:]} | options)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_things_is_refused(takes, tmp_path):
    (tmp_path / "methods.md").write_text("mine")
    with pytest.raises(RadioposeError, match="already holds"):
        compare(takes[:2], tmp_path, takes[2:])


def test_a_missing_extra_is_named(takes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pytorchcv.models.resnet", None)
    with pytest.raises(RadioposeError, match=r"pip install .*papers"):
        compare(takes[:2], tmp_path, takes[2:], methods=["resnet50"])


def test_tables_give_mean_and_deviation_and_keep_names_as_text():
    name = "=a|b_\\x&<i>\n%"
    rows = summarise([Result("t", name, {"pck20": value}) for value in (1, 3, 5)])
    assert r"| =a\|b\_\\x\&\<i\> % | 3.0 ± 2.0 |" in as_markdown(rows, "")
    latex = r"=a\textbar{}b\_\textbackslash{}x\&\textless{}i\textgreater{} \% & 3.0 $\pm$ 2.0 \\"
    assert latex in as_latex(rows, "")
    assert list(csv.reader(as_csv(rows, True).splitlines(True)))[1] == [
        "t",
        f"'{name}",
        "3",
        "3",
        "2",
        "true",
    ]
