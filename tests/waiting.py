"""Tests wait on conditions, since a loaded machine makes any fixed time a matter of luck."""

import time


def until(condition, seconds=60):
    """Wait for a condition, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return value
