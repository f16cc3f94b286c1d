import numpy as np
import pytest
from scipy.constants import speed_of_light as c

from radiopose.simulation import Room, simulate_take
from radiopose.simulation.channel import REFLECTIONS, Channel
from radiopose.simulation.wifi import Wifi

SIZE = (6, 5, 3)
ANTENNAS = np.array([[1.0, 2.0, 1.3], [4.0, 2.0, 1.3]])
FREQUENCIES = 2.437e9 + 312_500 * np.arange(-26, 27)
NO_WALLS = (1, 0, 0, 0, 0, 0, 0)


def channel(antennas=ANTENNAS, frequencies=FREQUENCIES, reflections=NO_WALLS):
    bare = (np.ones((1, 3)), np.zeros(1))
    return Channel(SIZE, antennas, np.array([[0, 1], [1, 0]]), frequencies, bare, reflections)


def response(channel, points, section):
    """(frames, links, frequencies) for one reflector."""
    points = np.reshape(points, (-1, 1, 3))
    return channel.response(points, np.full((len(points), 1), section))


def test_delay_gives_the_phase_slope():
    direct = response(channel(), [3, 4, 1], 0)[0, 0]
    slope = np.polyfit(FREQUENCIES, np.unwrap(np.angle(direct)), 1)[0]
    assert -slope / (2 * np.pi) == pytest.approx(3 / c, rel=1e-3)
    assert np.abs(direct) == pytest.approx(1 / 3, rel=1e-3)


def test_an_echo_follows_the_radar_equation():
    free = channel()
    echo = response(free, [2.5, 4, 1.3], 0.5)[0, 0] - response(free, [2.5, 4, 1.3], 0)[0, 0]
    expected = np.sqrt(0.5 / (4 * np.pi)) / 2.5**2 * np.exp(-2j * np.pi * FREQUENCIES * 5 / c)
    np.testing.assert_allclose(echo, expected, rtol=2e-3)


@pytest.mark.parametrize("speed", [-1.2, 0.5])
def test_speed_gives_the_doppler_shift(speed):
    free, time = channel(np.array([[0.4, 2, 1], [0.5, 2, 1]])), np.arange(200) / 200
    points = np.array([3, 2, 1]) + speed * time[:, None] * (1, 0, 0)
    echo = (response(free, points, 0.5) - response(free, points, 0))[:, 0, 26]
    shift = np.polyfit(time, np.unwrap(np.angle(echo)), 1)[0] / (2 * np.pi)
    assert shift == pytest.approx(-2 * speed * 2.437e9 / c, rel=1e-3)


def test_the_floor_gives_the_two_ray_model():
    heard = response(channel(reflections=(1, 0, 0, 0, 0, -0.3, 0)), [3, 4, 1], 0)[0, 0]
    rays = [
        gain / d * np.exp(-2j * np.pi * FREQUENCIES * d / c) for gain, d in [(1, 3), (-0.3, np.hypot(3, 2.6))]
    ]
    np.testing.assert_allclose(heard, sum(rays), rtol=2e-3)


@pytest.mark.parametrize("width", [20e6, 1e9])
def test_interpolating_across_the_band_changes_nothing(width):
    band = 5e9 + np.linspace(-0.5, 0.5, 600) * width
    many, few = (
        response(channel(frequencies=f, reflections=REFLECTIONS), [5, 4, 1], 0.5)
        for f in (band, band[199::201])
    )
    assert np.abs(many[..., 199::201] - few).max() < 2e-3


def test_a_body_shadows_the_path_that_it_stands_in():
    on_path, beside = np.abs(response(channel(), [[2.5, 2, 1.3], [2.5, 4, 1.3]], 0.7)[:, 0]).mean(axis=1)
    assert on_path < 0.75 / 3 < 0.85 / 3 < beside


def test_links_are_reciprocal():
    there, back = response(channel(reflections=REFLECTIONS), [2, 2.3, 1], 0.5)[0]
    np.testing.assert_allclose(there, back, atol=1e-4)


def test_nodes_hide_gain_and_phase_but_report_power():
    room = Room(loss=0.25)
    steady = np.ones((400, 12, 51), np.complex64)
    strong, weak = (Wifi(room).measure(steady * gain, np.random.default_rng(0)) for gain in (1, 0.25))
    lost = np.isnan(strong["rssi"])
    assert lost.mean() == pytest.approx(0.25, abs=0.02)
    assert np.isnan(strong["csi"][lost]).all()
    csi = strong["csi"][~lost]
    assert (csi == csi.round()).all()
    assert np.abs(csi.view(np.float32)).max() <= 128
    assert np.nanmean(strong["rssi"] - weak["rssi"]) == pytest.approx(12, abs=0.2)
    assert np.nanmean(np.abs(weak["csi"])) == pytest.approx(np.abs(csi).mean(), rel=0.03)
    assert np.abs(np.mean(csi[:, 25] / np.abs(csi[:, 25]))) < 0.06


def test_discharges_hit_their_share_of_packets_and_leave_the_rest():
    clean, noisy = (simulate_take(Room(discharges=share, loss=0), "open_door") for share in (0, 0.3))
    assert (clean.csi != noisy.csi).any(axis=-1).mean() == pytest.approx(0.3, abs=0.03)
    np.testing.assert_array_equal(clean.keypoints, noisy.keypoints)


def test_someone_lying_still_shows_by_breathing():
    def breathing(activity):
        amplitude = np.abs(simulate_take(Room(loss=0, snr_db=45), activity, seconds=40).csi[300:])
        amplitude /= amplitude.mean(axis=-1, keepdims=True)
        power = (np.abs(np.fft.rfft(amplitude, axis=0)) ** 2).mean(axis=(1, 2))
        return power[5:11].max() / np.median(power)  # 10 to 20 breaths a minute

    assert breathing("empty") < 1.5 < breathing("lying")


def test_a_later_day_changes_the_empty_room_and_a_new_take_does_not():
    today, again, later = (
        np.nanmean(np.abs(simulate_take(Room(day=day), "empty", seed=seed).csi), axis=0)
        for day, seed in [(1, 0), (1, 1), (2, 0)]
    )
    assert np.abs(later - today).mean() > 4 * np.abs(again - today).mean()
