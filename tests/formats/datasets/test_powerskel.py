import json

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.formats.data import find_sources, load_data


def write_part(root, part, rows, label_rows):
    (folder := root / "dataset/csi" / part).mkdir(parents=True)
    np.savetxt(folder / f"csi_cdy_am_{part}_6ac.csv", np.ones((rows, 612)), "%g", ",")
    np.savetxt(folder / f"kinect_xy_{part}_cdy_6ac.csv", np.ones((label_rows, 34)), "%d", ",")


def test_real_rows(shared):
    expected = json.loads((shared / "captures/expected.json").read_text("utf-8"))["files"]
    sources = find_sources(shared / "captures/powerskel")
    assert [source.split for source in sources] == ["test", "train"]
    for source in sources:
        recording, amplitudes = source.load(), expected[f"powerskel/{source.split}_amplitudes.csv"]
        assert len(recording) == amplitudes["frames"]
        for value in amplitudes["first_frame"]["values"]:
            read = recording.csi[0, value["link"], recording.subcarriers.index(value["k"])]
            assert read == pytest.approx(value["amplitude"])
        assert np.isnan(recording.keypoints[:, recording.joints.index("right_elbow")]).all()
        assert (
            recording.keypoints[0, 0].tolist()
            == expected[f"powerskel/{source.split}_labels.csv"]["first_joint"][:2]
        )


def test_the_authors_layout(tmp_path):
    write_part(tmp_path, "train", 3, 3)
    write_part(tmp_path, "test", 2, 2)
    assert {s.split: len(s.load()) for s in find_sources(tmp_path)} == {"train": 3, "test": 2}


def test_tables_that_do_not_pair_are_refused(tmp_path):
    write_part(tmp_path, "train", 3, 2)
    with pytest.raises(RadioposeError, match=r"3 rows .* 2 rows"):
        load_data(tmp_path)


def test_a_table_of_amplitudes_by_itself(shared, tmp_path):
    table = shared / "captures/powerskel/test_amplitudes.csv"
    (tmp_path / "rows.txt").write_bytes(table.read_bytes())
    paired, alone = load_data([table, tmp_path / "rows.txt"])
    assert paired.labelled.all() and not alone.labelled.any()
    np.testing.assert_allclose(alone.csi.reshape(5, -1), np.loadtxt(table, delimiter=","), rtol=1e-6)
