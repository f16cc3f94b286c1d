import numpy as np
import pytest
from scipy.io import loadmat, savemat

from radiopose.core.errors import RadioposeError
from radiopose.formats.data import find_sources, load_data

LABELS = np.arange(3 * 17 * 3, dtype=np.float32).reshape(3, 17, 3)


def write_sequence(folder, radio="wifi-csi"):
    (folder / radio).mkdir(parents=True)
    np.save(folder / "ground_truth.npy", LABELS)
    for frame in (1, 3):
        if radio == "mmwave":
            np.full((frame, 5), float(frame)).tofile(folder / f"mmwave/frame00{frame}.bin")
        else:
            values = {
                "CSIamp": np.full((3, 114, 10), 20.0 * frame),
                "CSIphase": np.full((3, 114, 10), np.pi / 2),
            }
            savemat(folder / f"wifi-csi/frame00{frame}.mat", values)
    (folder / radio / "frame002.mat").touch()
    (folder / radio / "._frame001.mat").write_text("a Mac left this")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Every subject's first three actions. Only the first sequence has files, as listing must read none."""
    root = tmp_path_factory.mktemp("mmfi")
    write_sequence(root / "E01/S01/A01")
    for subject in range(1, 41):
        for action in (1, 2, 3):
            path = root / f"E{(subject - 1) // 10 + 1:02}/S{subject:02}/A{action:02}/wifi-csi"
            path.mkdir(parents=True, exist_ok=True)
    return root


def subjects_in_test(root, action, **options):
    sources = find_sources(root, **options)
    return {int(s.subject[1:]) for s in sources if s.split == "test" and s.name.endswith(action)}


def test_real_frames(shared):
    (recording,) = load_data(shared / "mmfi-sample")
    assert (recording.csi.shape, recording.rate, recording.keypoints) == ((320, 3, 114), 100, None)
    stored = loadmat(shared / "mmfi-sample/wifi-csi/frame242.mat")
    expected = 10 ** (stored["CSIamp"] / 20) * np.exp(1j * stored["CSIphase"])
    assert (expected == 0).any()
    np.testing.assert_allclose(recording.csi[160:170], expected.transpose(2, 0, 1), rtol=1e-5)


def test_labels_go_with_each_frames_last_packet_and_an_empty_file_is_a_gap(root):
    recording = find_sources(root)[0].load()
    assert (recording.subject, recording.group, recording.activity) == ("S01", "E01", "A01")
    np.testing.assert_allclose(recording.csi[::10, 0, 0], [10j, np.nan, 1000j], rtol=1e-5)
    assert np.flatnonzero(recording.labelled).tolist() == [9, 19, 29]
    np.testing.assert_array_equal(recording.keypoints[9::10], LABELS)


def test_official_splits_and_protocols(root):
    assert subjects_in_test(root, "A01", split="cross-subject") == set(range(5, 41, 5))
    assert subjects_in_test(root, "A01", split="cross-scene") == set(range(31, 41))
    drawn = set(np.random.RandomState(1).permutation(40)[32:] + 1)
    assert subjects_in_test(root, "A02") == subjects_in_test(root, "A03", protocol="1") == drawn
    assert [len(find_sources(root, protocol=n)) for n in (1, 2, 3)] == [80, 40, 120]
    assert {source.split for source in find_sources(root, split="none")} == {None}
    with pytest.raises(RadioposeError, match="cross-scene, cross-subject, random"):
        find_sources(root, split="cross")


def test_radar_is_read_where_there_is_no_csi(tmp_path):
    write_sequence(tmp_path / "S12/A05", "mmwave")
    (recording,) = load_data(tmp_path)
    assert np.isfinite(recording.points[..., 0]).sum(axis=1).tolist() == [1, 0, 3]
    assert (recording.rate, recording.group) == (10, "E02") and recording.labelled.all()


@pytest.mark.parametrize("damaged", ["wifi-csi/frame001.mat", "ground_truth.npy"])
@pytest.mark.parametrize("keep", [5, 130, 200])
def test_a_cut_file_is_named(tmp_path, damaged, keep):
    write_sequence(tmp_path)
    (path := tmp_path / damaged).write_bytes(path.read_bytes()[:keep])
    with pytest.raises(RadioposeError, match=path.name):
        load_data(tmp_path)
