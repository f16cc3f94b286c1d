import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from radiopose import Estimator, RadioposeError, Recording
from radiopose.cli import app
from radiopose.formats.predictions import write_poses
from radiopose.simulation import Room, simulate_take
from tests.formats.pairing.stock import write_alphapose, write_esp32
from tests.formats.test_log import write as write_log

LOG = Path(__file__).parents[1] / "fixtures" / "log-v1.mcap"


def run(*arguments):
    """In this process, which is far quicker than the `cli` fixture."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def info(path):
    return json.loads(run("info", path, "--json"), parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def take():
    return simulate_take(Room(loss=0), "hang_sign", seconds=4)


@pytest.fixture(scope="module")
def folder(take, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_esp32(folder / "board.txt", take, 0)
    write_alphapose(folder / "pose.json", take, first=30)
    take.save(folder / "take.npz")
    return folder


def test_info_on_a_capture(folder, take, tmp_path):
    rows = (folder / "board.txt").read_bytes().splitlines(keepends=True)
    (tmp_path / "lossy.txt").write_bytes(b"".join([*rows[:50], rows[50][:150] + b"\n", *rows[62:]]))
    facts = info(tmp_path / "lossy.txt")
    assert (facts["format"], facts["frames"], sum(facts["skipped"].values())) == ("esp32", 108, 1)
    assert (facts["rate"], facts["streams"][0]["loss"]) == pytest.approx((30, 0.1), abs=1e-3)
    first = {value["subcarrier"]: complex(value["re"], value["im"]) for value in facts["first_packet"]}
    assert first == dict(zip(take.subcarriers, take.csi[0, 0], strict=True))
    assert "10.0 %" in run("info", tmp_path / "lossy.txt")


def test_info_on_every_public_file(shared):
    for name, expected in json.loads((shared / "captures" / "expected.json").read_text())["files"].items():
        if expected["frames"]:
            facts = info(shared / "captures" / name)
            allowed = sum(
                count for cause, count in facts.get("skipped", {}).items() if "receive error" in cause
            )
            assert expected["frames"] - allowed <= facts["frames"] <= expected["frames"], name


def test_info_imports_nothing_heavy(folder):
    script = (
        "import sys; from radiopose.cli import app\n"
        "for path in sys.argv[1:]: app(['info', path], standalone_mode=False)\n"
        "assert not {'scipy', 'matplotlib', 'h5py', 'torch', 'av'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, LOG, *folder.iterdir()], check=True, capture_output=True)


def test_info_and_plot_on_a_model_and_its_predictions(tiny_model, take, tmp_path):
    write_poses(Estimator.load(tiny_model).predict(take), tmp_path / "poses.npz")
    assert sum(info(tmp_path / "poses.npz")["status"].values()) == 120
    assert (len(info(tiny_model)["links"]), info(tiny_model)["synthetic"]) == (12, True)
    for path in (tiny_model, tmp_path / "poses.npz"):
        assert "simulated" in run("info", path)
        run("plot", path, "-o", tmp_path / "picture.svg")
        assert "(simulated data)" in (tmp_path / "picture.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["board.txt", "pose.json", "take.npz", LOG])
def test_plot(folder, tmp_path, name):
    run("plot", folder / name, "-o", tmp_path / "picture.png")
    with Image.open(tmp_path / "picture.png") as picture:
        assert len(picture.getcolors(1 << 24)) > 200


def test_pair_reports_and_names_the_take(folder, take, tmp_path):
    names = ["--subject", "p1", "--activity", "hang_sign", "--group", "day1"]
    labels = ["--labels", folder / "pose.json", "--fps", 30, "--offset", 1]
    report = json.loads(
        run("pair", folder / "board.txt", *labels, *names, "-o", tmp_path / "a.npz", "--json")
    )
    assert [report[key] for key in ("overlap", "radio_duration", "rate", "loss", "labelled")] == [
        3,
        4,
        30,
        0,
        90,
    ]
    recording = Recording.load(tmp_path / "a.npz")
    assert (recording.subject, recording.activity, recording.group) == ("p1", "hang_sign", "day1")
    np.testing.assert_equal(recording.csi[:, 0], take.csi[30:, 0])
    wrists = [one.keypoints[:, one.joints.index("left_wrist")] for one in (recording, take)]
    np.testing.assert_allclose(wrists[0], wrists[1][30:], atol=0.01)


def test_a_log_is_paired_with_its_own_keypoints(tmp_path):
    log = write_log(tmp_path / "log.mcap", 20, seen=range(5, 15))
    run("pair", log, "--group", "day2", "-o", tmp_path / "a.npz")
    recording = Recording.load(tmp_path / "a.npz")
    assert (recording.subject, recording.group, info(log)["camera"]["labelled"]) == ("p7", "day2", 10)
    assert recording.keypoints[5:15, 0, 0] == pytest.approx(range(5, 15), abs=1e-3)


def test_convert_a_capture_a_folder_and_a_log(folder, take, tmp_path):
    for number, source in enumerate([folder / "board.txt", folder]):
        run("convert", source, "-o", tmp_path / str(number))
        np.testing.assert_equal(Recording.load(tmp_path / str(number) / "board.npz").csi, take.csi[:, :1])
    run("convert", LOG, "-o", tmp_path / "log")
    assert info(tmp_path / "log")["recordings"] >= 1


def test_convert_keeps_a_data_sets_parts_apart(shared, tmp_path):
    run("convert", shared / "mars" / "subject1", "-o", tmp_path)
    assert {part.name: len(list(part.iterdir())) for part in tmp_path.iterdir()} == {
        "test": 10,
        "validate": 10,
    }


def test_mistakes_leave_files_as_they_were(folder, cli, tmp_path):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for message, arguments in {
        "also an input": ["pair", folder / "take.npz", "-o", folder / "take.npz"],
        "already holds": ["convert", folder / "board.txt", "-o", folder],
        "no packets from": ["convert", folder / "board.txt", "--sender", "x", "-o", folder / "new"],
        "has no link 99": ["plot", folder / "take.npz", "--link", "99", "-o", folder / "a.png"],
        "--fps": ["pair", folder / "board.txt", "--labels", folder / "pose.json", "-o", folder / "a.npz"],
    }.items():
        with pytest.raises(RadioposeError, match=message):
            run(*arguments)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    (tmp_path / "junk").write_bytes(bytes(range(256)))
    assert "unknown format" in cli("info", tmp_path / "junk", fails=True).stderr


def test_labels_beside_recordings_are_neither_data_nor_written_over(folder, take, tmp_path):
    np.savez(tmp_path / "labels.npz", keypoints=take.keypoints)
    with pytest.raises(RadioposeError, match="would be lost"):
        run("pair", folder / "board.txt", "--empty", "-o", tmp_path / "labels.npz")
    for _ in range(2):
        run("pair", folder / "board.txt", "--empty", "-o", tmp_path / "take.npz")
    assert (info(tmp_path)["recordings"], info(tmp_path / "labels.npz")["labelled"]) == (1, 120)


def test_convert_goes_into_subfolders(folder, tmp_path):
    for name in ("a.txt", "day2/a.txt", "day2/a.csv"):
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_bytes((folder / "board.txt").read_bytes())
    run("convert", tmp_path / "in", "-o", tmp_path / "out")
    written = {path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.rglob("*.npz")}
    assert written == {"a.npz", "day2/a.txt.npz", "day2/a.csv.npz"}


def test_convert_counts_packets_where_there_is_no_clock(shared, tmp_path):
    capture = shared / "captures/intel5300/mixed_streams_no_clock.dat"
    run("convert", capture, "-o", tmp_path)
    recordings = [Recording.load(path) for path in tmp_path.iterdir()]
    assert {one.rate for one in recordings} == {1} and sum(map(len, recordings)) == info(capture)["frames"]
