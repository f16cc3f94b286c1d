import numpy as np
import pytest
import torch

from benchmarks.speed.papers import dense_saf
from benchmarks.studies import signal_to_noise
from radiopose.learning.papers.saf import SparseAdaptiveFilter, printed_saf
from radiopose.simulation import Room


@pytest.mark.parametrize("size", [24, 25])
def test_the_fft_equals_the_dense_form(size):
    frames = np.random.default_rng(0).uniform(size=(6, size))
    frames[3], frames[4] = 1, 0  # dictionaries of rank one and none
    for ours, dense in zip(printed_saf(frames, 1e-3), dense_saf(frames, 1e-3), strict=True):
        np.testing.assert_allclose(ours, dense, atol=1e-10)


def test_as_printed_it_changes_nothing_and_its_filter_overflows():
    frames = np.random.default_rng(0).uniform(5, 30, (30, 612))
    rebuilt, h = printed_saf(frames)
    np.testing.assert_allclose(rebuilt, frames, atol=1e-10)
    assert not np.isfinite(h).any()


def test_the_working_filter_raises_the_signal_to_noise_ratio_under_discharges():
    before, after, zeros = signal_to_noise(Room(seed=3, discharges=0.2), people=1, seconds=3)
    assert after > before + 5 and zeros > 0.2


@pytest.mark.parametrize("shape", [(3, 1, 1), (2, 4, 9), (50, 1, 52)])
@pytest.mark.parametrize("spread", [0, 1])
def test_the_working_filter_stays_bounded_on_little_or_constant_data(shape, spread):
    torch.manual_seed(0)
    frames = 1 + spread * torch.rand(shape)
    saf = SparseAdaptiveFilter(*shape[1:])
    saf.fit(frames)
    assert (saf(frames) - frames).abs().max() <= spread + 1e-5
    assert saf(1e6 * frames).isfinite().all()
