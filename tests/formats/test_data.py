from pathlib import Path

import pytest

from radiopose.core.errors import RadioposeError
from radiopose.formats.data import find_sources, load_data
from radiopose.formats.log import read_takes
from radiopose.formats.predictions import write_poses
from tests.evaluation.takes import Scripted, take


def names(*arguments):
    return [source.name for source in find_sources(*arguments)]


def test_a_folder_is_searched_deeply_and_lazily(tmp_path):
    take(0).save(tmp_path / "day1/a.v2.npz")
    (tmp_path / "broken.NPZ").write_text("not a zip")
    (tmp_path / "._a.npz").touch()
    for stray in ("notes.txt", "session_1.mat", "my_amplitudes.csv"):
        (tmp_path / stray).touch()
    write_poses(Scripted().predict(take(0)), tmp_path / "predicted.npz")
    broken, good = find_sources(tmp_path)
    assert (broken.name, good.name, len(good.load())) == ("broken", "day1/a.v2", 60)
    with pytest.raises(RadioposeError, match=r"broken\.NPZ"):
        broken.load()


def test_names_never_clash_and_a_file_is_read_once(tmp_path):
    for folder in ("x", "y", "z/y"):
        take(0).save(tmp_path / folder / "a.npz")
    paths = [tmp_path / name for name in ("x", "y", "z/y", "x/a.npz", "x")]
    assert names(paths) == ["x/a", "y/a", "y/a-2"]
    assert names([take(0), take(0)]) == ["take0", "take0-2"]


def test_folders_beside_train_are_a_split(tmp_path):
    take(0).save(tmp_path / "test/a.npz")
    assert [source.split for source in find_sources(tmp_path)] == [None]
    for folder in ("Train/day1", "val", "test2"):
        take(0).save(tmp_path / folder / "a.npz")
    assert {s.name: s.split for s in find_sources(tmp_path)} == {
        "Train/day1/a": "train",
        "test/a": "test",
        "test2/a": None,
        "val/a": "validate",
    }


def test_a_log_is_its_takes():
    log = Path(__file__).parents[1] / "fixtures/log-v1.mcap"
    expected = read_takes(log)
    assert names(log) == [recording.name for recording in expected]
    for loaded, recording in zip(load_data(log), expected, strict=True):
        assert (len(loaded), loaded.activity) == (len(recording), recording.activity)


def test_a_capture_is_data(shared, tmp_path):
    capture = tmp_path / "walk.csv"
    capture.write_bytes((shared / "captures/esp32/tool_ht20_stbc.csv").read_bytes())
    (source,) = find_sources(tmp_path, rate=20)
    assert (source.name, source.load().rate) == ("walk", 20)
    take(0).save(tmp_path / "paired.npz")
    assert names(tmp_path) == ["paired"]


def test_mistakes(tmp_path):
    for arguments, message in [
        ((tmp_path / "absent",), "does not exist"),
        ((tmp_path,), "holds no recordings"),
        (([],), "No data"),
        ((take(0), "cross-scene"), "none was given"),
    ]:
        with pytest.raises(RadioposeError, match=message):
            load_data(*arguments)
