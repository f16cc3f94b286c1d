from dataclasses import replace

import numpy as np
import pytest

from radiopose.core.recording import Recording
from radiopose.evaluation.content import MOST_FINGERPRINTS, Known, fingerprints
from radiopose.formats.data import load_data
from tests.evaluation.takes import take

DISGUISES = {
    "relabelled": lambda r: replace(r, name="other", keypoints=None, subject="someone"),
    "reordered": lambda r: replace(r, csi=r.csi[:, ::-1, np.random.default_rng(0).permutation(40)]),
    "amplitude": lambda r: replace(r, csi=np.abs(r.csi.astype(complex))),
    "one link": lambda r: Recording(r.rate, r.csi[:, 1:2]),
    "rescaled": lambda r: replace(r, csi=r.csi * np.float32(0.0137)),
    "half the subcarriers": lambda r: replace(r, csi=r.csi[..., ::2], subcarriers=r.subcarriers[::2]),
    "cut": lambda r: r.cut(107, 177),
    "inside another": lambda r: Recording(r.rate, np.concatenate([take(9).csi, r.csi[50:150]])),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_copy_is_recognised(disguise):
    known = Known(fingerprints(take(0, 240)))
    assert DISGUISES[disguise](take(0, 240)) in known
    assert DISGUISES[disguise](take(1, 240)) not in known


def test_a_lost_packet_may_be_nan_or_a_repeat():
    gaps, repeats = take(0), take(0)
    gaps.csi[1::3], repeats.csi[1::3] = np.nan, repeats.csi[0::3]
    assert fingerprints(gaps) == fingerprints(repeats) != ()


@pytest.mark.parametrize("filler", [np.nan, 0, np.inf, 7])
def test_lost_frames_and_stuck_links_do_not_make_takes_alike(filler):
    first, second = take(0), take(1)
    for recording in (first, second):
        recording.csi[:30] = recording.csi[:, 0] = filler
    assert second not in Known(fingerprints(first))


def test_takes_that_change_alike_but_plainly_stay_apart():
    time = np.arange(300)[:, None, None]
    for change in (1 + time % 2, 2 + np.sin(time / 30)):
        first, second = (Recording(30, change * np.random.default_rng(n).random(40)) for n in range(2))
        assert second not in Known(fingerprints(first))


def test_silence_has_no_fingerprint():
    silent = Recording(30, np.full((50, 2, 8), np.nan))
    assert fingerprints(silent) == () and silent not in Known(fingerprints(take(0)))


def test_takes_of_one_coarse_value_stay_apart():
    coarse = [Recording(30, np.random.default_rng(n).integers(1, 4, (3000, 1, 1))) for n in range(2)]
    assert coarse[1] not in Known(fingerprints(coarse[0]))


def test_points_in_any_order_and_padding():
    points = np.random.default_rng(0).normal(size=(50, 6, 5))
    padded = np.concatenate([np.full((50, 3, 5), np.nan), points[:, ::-1]], axis=1)
    assert Recording(10, points=padded[13:45]) in Known(fingerprints(Recording(10, points=points)))


def test_an_hour_is_small_and_any_twenty_seconds_of_it_are_found():
    hour = Recording(30, np.random.default_rng(0).random((108_000, 1, 32), np.float32))
    prints = fingerprints(hour)
    assert len(prints) <= MOST_FINGERPRINTS
    assert all(hour.cut(first, first + 600) in Known(prints) for first in range(0, 107_000, 9973))


@pytest.mark.parametrize("folder", ["mars/subject4", "room/empty"])
def test_public_takes_are_never_mistaken_for_each_other(shared, folder):
    first, *others = load_data(shared / folder)
    known = Known(value for other in others for value in fingerprints(other))
    assert first not in known and all(other in known for other in others)
