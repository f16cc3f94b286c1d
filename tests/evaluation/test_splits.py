from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.core.source import Source
from radiopose.evaluation.splits import Facts, plan_split
from radiopose.formats.data import find_sources
from tests.evaluation.takes import empty_take, take


def facts_of(recordings):
    return [Facts.of(Source(r.name, None), r) for r in recordings]


def indices(parts):
    return {part.index for part in parts}


@pytest.fixture(scope="module")
def study():
    return facts_of(
        take(n, subject=f"p{n % 6}", activity=f"task{n // 10}", group=f"day{n % 2}") for n in range(60)
    )


def test_a_tenth_validates_whole_spread_and_repeatably(study):
    plan = plan_split(study, seed=1)
    assert sorted(part.index for part in plan.train + plan.validate) == list(range(60))
    assert {(part.first, part.stop) for part in plan.validate} == {(0, 60)}
    assert len(plan.validate) == len({study[n].activity for n in indices(plan.validate)}) == 6
    assert len({study[n].subject for n in indices(plan.validate)}) >= 5
    assert plan == plan_split(study, seed=1) != plan_split(study, seed=2)


@pytest.mark.parametrize("seed", range(8))
def test_only_takes_stay_in_training_and_copies_stay_together(seed):
    walks = [take(n, 120, activity="walk") for n in range(6)]
    recordings = [*walks, *(walk.cut(10, 100) for walk in walks), take(7, activity="fall"), empty_take(8)]
    chosen = indices(plan_split(facts_of(recordings), seed=seed).validate)
    assert chosen in [{n, n + 6} for n in range(6)]


@pytest.mark.parametrize(("frames", "stretches", "gap"), [(240, 1, 24), (18_000, 9, 60)])
def test_one_recording_validates_on_stretches_behind_gaps(frames, stretches, gap):
    plan = plan_split(facts_of([take(0, frames)]))
    train, validate = (
        np.concatenate([np.arange(*p[1:]) for p in parts]) for parts in (plan.train, plan.validate)
    )
    assert len(plan.validate) == stretches and len(validate) == pytest.approx(0.15 * frames, rel=0.05)
    assert min(np.abs(train - edge).min() for part in plan.validate for edge in part[1:]) >= gap
    assert not np.isin(train, validate).any() and len(train) > 0.7 * frames


def test_the_stretch_lies_where_the_labels_are():
    recording = take(0, 600)
    recording.keypoints[300:] = np.nan
    assert plan_split(facts_of([recording])).validate == [(0, 255, 300)]


def test_a_copy_does_not_train_on_the_stretch():
    plan = plan_split(facts_of([take(0, 300), take(0, 300)]))
    assert indices(plan.train) == indices(plan.validate) == {0}


@pytest.mark.parametrize(
    ("hold_out", "names", "count"),
    [
        ("p3", ["subject=p3"], 10),
        (["Subject = P3, p4"], ["subject=p3", "subject=p4"], 20),
        (["p0", "group=day1"], ["subject=p0", "group=day1"], 40),
    ],
)
def test_hold_out(study, hold_out, names, count):
    plan = plan_split(study, hold_out)
    assert (plan.held_out_names, len(plan.held_out)) == (names, count)
    assert indices(plan.train + plan.validate) == set(range(60)) - set(plan.held_out)


def test_a_copy_of_a_held_out_take_is_not_trained_on(study):
    plan = plan_split([*study, replace(study[3], subject="p0")], "p3")
    assert 60 not in indices(plan.train + plan.validate)


@pytest.mark.parametrize(
    ("hold_out", "message"),
    [
        ("p9", "p0, p1, p2, p3, p4, p5. Groups: day0, day1"),
        ("group=p1", "no group"),
        ("day0,day1", "nothing"),
    ],
)
def test_bad_hold_out(study, hold_out, message):
    with pytest.raises(RadioposeError, match=message):
        plan_split(study, hold_out)


def test_a_validation_set_of_new_people_stays_one(study):
    facts = [replace(fact, split="validate" if fact.subject == "p0" else "train") for fact in study]
    assert indices(plan_split(facts).validate) == set(range(0, 60, 6))


def test_mars_trains_on_its_train_files_and_the_first_subjects_validate_file(shared):
    facts = [Facts.of(source, source.load()) for source in find_sources(shared / "mars")]
    frames = Counter()
    for made in plan_split(facts).takes(facts):
        frames[made.role] += made.frames
        assert not made.name.startswith("test")
    assert frames == {"train": 19_328, "validate": 8_033 - 2_374}
