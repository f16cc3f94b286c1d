import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import radiopose
from radiopose.simulation import Room, write_set

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def need():
    """`need(thing, reason)` skips where an optional thing is absent, and fails in CI, which has them all."""

    def need(thing, reason):
        if not thing:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return thing

    return need


@pytest.fixture(scope="session")
def shared(need):
    """The folder of public test data."""
    need(SHARED_DATA.is_dir(), "the public test data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def cli():
    """Run `radiopose` as a user would. It must succeed, or with `fails=True` fail without a traceback."""

    def run(*arguments, fails=False, **options):
        command = [sys.executable, "-m", "radiopose", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def tiny_room():
    return Room(people=2, takes=4, seconds=4, activities=("open_door", "hang_sign", "empty"))


@pytest.fixture(scope="session")
def tiny_takes(tiny_room, tmp_path_factory):
    """A folder with `train` and `test` takes of `tiny_room`."""
    folder = tmp_path_factory.mktemp("takes")
    write_set(tiny_room, folder)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tiny_takes, tmp_path_factory):
    """A model folder, trained for a few seconds on `tiny_takes`."""
    folder = tmp_path_factory.mktemp("model")
    radiopose.train(tiny_takes / "train", folder, epochs=60, width=32, batch=4)
    return folder
