import numpy as np
import pytest
import torch

from radiopose.inference.card import Radio
from radiopose.learning.default.channel import paths_of
from radiopose.learning.default.csi import CsiStage
from radiopose.learning.default.memory import DilatedStack, RunningMean
from radiopose.learning.default.muon import orthogonalised
from radiopose.learning.default.shapes import RangeProfile, WifiShape

TONES = np.r_[2:27, -26:0]
RADIO = Radio(kind="csi", rate=30, links=("a>b",), subcarriers=TONES.tolist(), phase=True)


def real(csi):
    return torch.from_numpy(np.ascontiguousarray(csi, np.complex64).view(np.float32))


def echo(turns_across_band):
    return np.exp(-2j * np.pi * turns_across_band * TONES / 53)


def test_the_receiver_s_gain_phase_and_timing_change_no_term():
    shape, channel = WifiShape(RADIO, degree=3, apart=False), 1 + 0.4 * echo(0.7)
    heard = 37 * np.exp(2.5j) * echo(3.2) * channel
    terms = shape(real([channel, heard]), torch.zeros(2))
    torch.testing.assert_close(terms[0], terms[1], atol=1e-4, rtol=0)
    assert terms[0].abs().max() > 0.1


def test_an_echo_lands_in_its_delay_with_its_phase():
    radio = RADIO.model_copy(update={"subcarriers": tuple(range(-32, 32)), "coherent": True})
    terms = RangeProfile(radio)(real(2j * np.exp(-2j * np.pi * 9 * np.arange(-32, 32) / 64)), None)
    profile = torch.view_as_complex(terms[1:].reshape(-1, 2).clone())
    assert profile.abs().argmax() == 9 and complex(profile[9]) == pytest.approx(2j, abs=1e-4)


def test_a_nearing_and_a_leaving_echo_turn_opposite_ways():
    stage, time = CsiStage(RADIO, 8, levels=True), np.arange(90)[:, None] / 30
    stage.channel.scale.fill_(100)

    def turn(doppler_hz):
        csi = 1 + 0.1 * echo(0.7) * np.exp(2j * np.pi * doppler_hz * time)
        frames = stage.encode(real(csi[None, :, None]), torch.zeros(1, 90, 1))
        features, _, _ = stage.features(frames, torch.ones(1, 90, 1), stage.initial_state(1))
        return features[0, -1, -1, 0, stage.movement.powers + stage.channel.shape.pairs.index((3, 8))]

    assert abs(turn(2)) > 0.1 and turn(2) == pytest.approx(-turn(-2), rel=0.25)


def test_a_link_and_its_reverse_share_a_path():
    assert paths_of(("a>b", "a>c", "b>a", "a/1>b")).argmax(axis=1).tolist() == [0, 1, 0, 2]


def test_a_running_mean_rises_as_theory_says_across_chunks():
    mean = RunningMean([5.0])
    first, state = mean(torch.ones(1, 7, 1), mean.initial_state(1, 1))
    second, _ = mean(torch.ones(1, 13, 1), state)
    torch.testing.assert_close(
        torch.cat([first, second], 2).flatten(), 1 - torch.exp(-torch.arange(1, 21) / 5)
    )


def test_training_on_every_fourth_frame_runs_the_same_network():
    stack, x = DilatedStack(8, [4, 8], dropout=0), torch.randn(2, 40, 8)
    whole, _ = stack(x, stack.initial_state(2))
    thinned, _ = stack(x[:, 1::4], stack.initial_state(2, 4), 4)
    torch.testing.assert_close(thinned, whole[:, 1::4])


def test_muon_brings_singular_values_near_one():
    values = torch.linalg.svdvals(orthogonalised(torch.randn(3, 64, 16, generator=torch.manual_seed(0))))
    assert values.min() > 0.6 and values.max() < 1.3
