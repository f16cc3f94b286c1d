import numpy as np
import pytest

from radiopose.plots.radio import spectrogram


@pytest.mark.parametrize("coherent", [False, True])
def test_a_reflector_shows_at_its_doppler_despite_loss(coherent):
    csi = 3 + np.exp(-2j * np.pi * 12 * np.arange(400)[:, None] / 100 + 1j * np.arange(5))
    csi[np.random.default_rng(0).random(400) < 0.2] = np.nan
    csi[250:] = np.nan
    power, hertz = spectrogram(csi if coherent else abs(csi), 64, 100)
    assert hertz[power[:200].argmax(axis=1)] == pytest.approx(-12 if coherent else 12, abs=1)
    assert np.isnan(power[300:]).all()
