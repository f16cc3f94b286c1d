from dataclasses import replace

import numpy as np
import pytest

import radiopose
from radiopose import Estimator, RadioposeError
from radiopose.inference.card import WEIGHTS
from radiopose.simulation import simulate_take


def takes(room, seed):
    return [simulate_take(room, activity, seed=seed, seconds=6) for activity in ("open_door", "hang_sign")]


def warmed(take, decibels=2.0, tilt=0.05):
    """The same room through receivers whose gain and filters have drifted."""
    return replace(
        take, rssi=take.rssi + decibels, csi=take.csi * np.exp(tilt * np.array(take.subcarriers) / 26)
    )


def share_unfamiliar(model, take):
    return np.mean(Estimator.load(model).predict(take).status[90:] == "unfamiliar")


def test_labels_of_a_later_day_lower_the_error_on_other_takes(tiny_model, tiny_room, tmp_path):
    later, before = tiny_room.but(day=2), {path: path.read_bytes() for path in tiny_model.iterdir()}
    card = radiopose.adapt(tiny_model, takes(later, 60), tmp_path, epochs=40)
    old, new = (radiopose.evaluate(model, takes(later, 61))["mpjpe"] for model in (tiny_model, tmp_path))
    assert card.adaptations[0].helped and new < 0.8 * old
    assert all(path.read_bytes() == data for path, data in before.items())
    with pytest.raises(RadioposeError, match="was trained on"):
        radiopose.evaluate(tmp_path, takes(later, 60))


def test_an_empty_room_undoes_a_drift_of_the_receivers(tiny_model, tiny_room, tmp_path):
    radiopose.adapt(tiny_model, warmed(simulate_take(tiny_room, "empty", seed=60, seconds=10)), tmp_path)
    take = takes(tiny_room, 61)[0]
    right = Estimator.load(tiny_model).predict(take).keypoints
    old, new = (Estimator.load(model).predict(warmed(take)).keypoints for model in (tiny_model, tmp_path))
    assert np.nanmean(abs(new - right)) < 0.3 * np.nanmean(abs(old - right))


def test_without_labels_another_room_stays_unfamiliar(tiny_model, tiny_room, tmp_path):
    other = tiny_room.but(seed=7)
    radiopose.adapt(tiny_model, [replace(take, keypoints=None) for take in takes(other, 60)], tmp_path)
    assert share_unfamiliar(tmp_path, takes(other, 61)[0]) == 1


def test_a_change_that_does_not_help_is_not_kept(tiny_model, tiny_room, tmp_path):
    misleading = takes(tiny_room, 60)
    for take in misleading:
        take.keypoints[:144] += 200
    card = radiopose.adapt(tiny_model, misleading, tmp_path, epochs=10)
    assert not card.adaptations[0].helped
    assert (tmp_path / WEIGHTS).read_bytes() == (tiny_model / WEIGHTS).read_bytes()


def test_mistakes_are_refused(tiny_model, tiny_room, tmp_path):
    take = takes(tiny_room, 60)[0]
    for data, output, message in (
        (take, tiny_model, "already holds"),
        (take, tiny_model / "inner", "inside the model"),
        (replace(take, unit="m"), tmp_path, "Mixed units"),
        (take.cut(0, 30), tmp_path, "too short"),
    ):
        with pytest.raises(RadioposeError, match=message):
            radiopose.adapt(tiny_model, data, output)
