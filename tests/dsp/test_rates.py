import numpy as np
import pytest

from radiopose.dsp.rates import frame_rate, packet_rate


@pytest.mark.parametrize("loss", [0, 0.3, 0.6])
def test_loss_jitter_and_silence_do_not_change_a_steady_rate(loss):
    random = np.random.default_rng(0)
    time = np.arange(3000) / 99.5 + random.normal(0, 0.0004, 3000)
    time[2000:] += 40
    time = time[random.random(3000) >= loss]
    assert (packet_rate(time), frame_rate(time)) == (pytest.approx(99.5, rel=0.005), 100)


def test_bursts_are_framed_at_a_rate_that_they_fill():
    time = (np.arange(100)[:, None] / 10 + np.arange(10) / 5000).ravel()
    assert packet_rate(time) == pytest.approx(100, rel=0.02)
    assert 10 <= frame_rate(time) <= 20


@pytest.mark.parametrize("time", [[], [5.0], [5.0, 5.0], [np.nan, np.nan]])
def test_no_rate_without_two_times(time):
    assert packet_rate(np.array(time)) is None
