import numpy as np
import pytest
from numpy.testing import assert_allclose

from radiopose.formats.captures.timing import time_line

STEADY = 4_290_000_000 + 100_000 * np.arange(100)  # wraps half-way


def test_a_wrap_is_undone_in_silence():
    line = time_line([STEADY % 2**32], None, "")
    assert_allclose(line.seconds, STEADY / 1e6, rtol=0)
    assert not line.notes


@pytest.mark.parametrize("stray", [[0], [12], [2**32 - 5], [4_280_000_000, 4_280_000_900]])
def test_a_glitch_does_not_move_the_packets_after_it(stray):
    ticks = STEADY % 2**32
    ticks[20 : 20 + len(stray)] = stray
    line = time_line([ticks], None, "")
    assert_allclose(line.seconds, STEADY / 1e6, atol=1e-6, rtol=0)
    assert f"{len(stray)} packet(s)" in line.notes[0]


@pytest.mark.parametrize("end", [0, -1])
def test_a_damaged_time_at_an_end_does_not_stretch_the_capture(end):
    ticks = 17 * 10**14 + 100_000 * np.arange(10)
    ticks[end] += 10**12
    assert np.ptp(time_line([ticks], None, "unix").seconds) < 1


@pytest.mark.parametrize("uptime", [50, 3000])
def test_a_restart_never_lays_packets_over_earlier_ones(uptime):
    seconds = np.r_[uptime + np.arange(20) / 10, 1 + np.arange(20) / 10]
    ticks = np.round(seconds * 1e6).astype(int)
    line = time_line([ticks], None, "")
    assert_allclose(np.diff(line.seconds), 0.1, atol=1e-6)
    assert "restarted 1 time(s), first at packet 21" in line.notes[0]
    host = 1.7e9 + np.r_[np.arange(20) / 10, 60 + np.arange(20) / 10]
    assert_allclose(time_line([ticks], host, "unix").seconds, host, atol=1e-6, rtol=0)


def test_the_hosts_clock_is_followed_through_drift_jitter_and_damage():
    true = np.arange(0, 3600, 0.1)
    ticks = np.round(true * (1 + 40e-6) * 1e6).astype(int) + 5  # 144 ms fast by the end
    host = 1.7e9 + true + np.random.default_rng(0).exponential(0.02, len(true))
    host[77] -= 1e6
    assert abs(time_line([ticks], host, "unix").seconds - 1.7e9 - true).max() < 0.015


def test_stamps_in_whole_seconds_still_place_the_clock():
    true = 1.7e9 + 0.345 + np.arange(0, 20, 0.013)
    ticks = np.round((true - 1.7e9) * 1e6).astype(int)
    assert_allclose(time_line([ticks], np.floor(true), "local").seconds, true, atol=0.01, rtol=0)
