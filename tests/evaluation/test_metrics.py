import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from radiopose.core.skeleton import Skeleton
from radiopose.evaluation import metrics
from tests.evaluation.takes import JOINTS, POSE

SKELETON = Skeleton(JOINTS)


def test_errors_worked_by_hand():
    truth = POSE[None]
    predicted = truth + np.float32([[3, 4], [9, 12], [0, 25], [0, 0]])
    assert np.nanmean(metrics.distances(predicted, truth)) == pytest.approx((5 + 15 + 25) / 4)
    assert [metrics.pck(predicted, truth, SKELETON, p) for p in (10, 20, 30)] == [50, 75, 100]


def test_no_answer_is_a_miss_and_an_unknown_joint_is_not_judged():
    truth, predicted = np.stack([POSE, POSE]), np.stack([POSE, POSE * np.nan])
    truth[1, 3] = np.nan
    assert metrics.pck(predicted, truth, SKELETON) == pytest.approx(100 * 4 / 7)


def test_no_torso_no_pck():
    assert metrics.pck(POSE[None], POSE[None], Skeleton(tuple("abcd"))) is None


def test_root_relative_is_measured_from_between_the_hips():
    assert metrics.root_relative(POSE[None], SKELETON)[0, 0].tolist() == [-40, -80]


def test_procrustes_equals_scipy_and_never_mirrors():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(2, 10, 3))
    predicted = 2 * Rotation.random(rng=rng).apply(truth.reshape(-1, 3)).reshape(truth.shape) + 5
    predicted[1] *= [-1, 1, 1]
    truth[0, 4] = np.nan
    aligned = metrics.procrustes(predicted, truth)
    np.testing.assert_allclose(aligned[0], truth[0], atol=1e-9)
    source, target = (x[1] - x[1].mean(axis=0) for x in (predicted, truth))
    turned = Rotation.align_vectors(target, source)[0].apply(source)
    expected = turned * (turned * target).sum() / (turned**2).sum() + truth[1].mean(axis=0)
    np.testing.assert_allclose(aligned[1], expected, atol=1e-9)
    assert np.nanmean(metrics.distances(aligned[1:], truth[1:])) > 0.3


@pytest.mark.parametrize("every", [1, 10])
def test_speed_of_steady_motion_whatever_the_rate_of_labels(every):
    truth = np.full((200, 4, 2), np.nan)
    truth[::every] = (POSE + np.arange(200)[:, None, None] * [0.3, 0.4])[::every]
    speeds = metrics.speeds(truth, rate=100)
    np.testing.assert_allclose(speeds[::every], 50)
    assert np.isfinite(speeds).sum() == 200 // every


def test_interval_matches_the_standard_error():
    values = np.random.default_rng(1).normal(10, 2, 400)
    low, high = metrics.ratio_interval(values, np.ones(400))
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.12)
    assert metrics.ratio_interval(values[:1], np.ones(1)) is None
