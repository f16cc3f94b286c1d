"""Devices' clocks, which wrap, restart, glitch and stop, to one time line."""

from typing import NamedTuple

import numpy as np

WRAP_US = 1 << 32
UNIX_US = 10**15  # 2001: no device has been up for so long
_JUMP_US = 1_000_000  # smaller steps back are packets reported out of order
_LONGEST_GAP_AT_WRAP_US = 300_000_000
_LONGEST_GLITCH = 8  # packets
_LONE_US = 1_200_000_000  # a first or last packet so far from the next has a damaged time
_DRIFT_WINDOW_S = 300


class TimeLine(NamedTuple):
    seconds: np.ndarray  # (packets,)
    clock: str  # as in `Capture`
    notes: tuple[str, ...]


def unwrap(ticks_us: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seconds from a 32-bit count of microseconds, and the packets at which the count restarted.

    How long a restart took is unknown, so what follows it is laid one usual interval after what came before.
    """
    steps = np.diff(ticks_us)
    back = np.flatnonzero(steps < -_JUMP_US)
    if not len(back):
        return ticks_us / 1e6, back
    across = steps[back] + WRAP_US
    wrapped = (across >= 0) & (across < _LONGEST_GAP_AT_WRAP_US)
    forward = steps[steps > 0]
    steps[back] = np.where(wrapped, across, int(np.median(forward[:1000])) if len(forward) else 1)
    return np.cumsum(np.r_[ticks_us[0], steps]) / 1e6, back[~wrapped] + 1


def time_line(clocks_us: list[np.ndarray], host_s: np.ndarray | None, wall_clock: str) -> TimeLine:
    """Time every packet by the best of its clocks.

    Args:
        clocks_us: candidates, each (packets,) in the order of the file; 0 where a clock gave nothing.
        host_s: (packets,), when the host saw each packet; NaN where unknown.
        wall_clock: "unix" or "local" if the file's wall times are known to be such, else "".
    """
    running = [ticks for ticks in clocks_us if ticks.any() and (len(ticks) == 1 or np.ptp(ticks))]
    if not running:
        note = "it has no usable clock, so its packets have an order but no times."
        return TimeLine(np.full(len(clocks_us[0]), np.nan), "none", (note,))
    # A clock may well read 0 for the very first packet.
    ticks = max(running, key=lambda ticks: np.count_nonzero(ticks[1:]))
    known = ticks != 0
    known[0] |= ticks[:2].max() < _LONGEST_GAP_AT_WRAP_US
    known[known] = ~_glitches(ticks[known])
    good = np.flatnonzero(known if known.any() else ticks)
    notes = []
    is_host_clock = host_s is None and wall_clock == "unix"
    has_host = host_s is not None and np.isfinite(host_s[good]).any()
    if not has_host and (is_host_clock or ticks[good[len(good) // 2]] > UNIX_US):
        seconds, clock = ticks[good] / 1e6, "unix"
    else:
        seconds, restarts = unwrap(ticks[good])
        clock = "boot"
        if host_s is not None and has_host:
            seconds, clock = _anchored(seconds, restarts, host_s[good]), wall_clock or "unix"
        elif len(restarts):
            notes.append(
                f"its clock restarted {len(restarts):,} time(s), first at packet {good[restarts[0]] + 1:,}. "
                "The pauses are unknown, so the parts are laid end to end: split it there before pairing it."
            )
    if lost := len(ticks) - len(good):
        seconds = np.interp(np.arange(len(ticks)), good, seconds)
        notes.append(f"{lost:,} packet(s) had no time or a stray one, and are timed by their neighbours.")
    return TimeLine(seconds, clock, tuple(notes))


def _glitches(ticks: np.ndarray) -> np.ndarray:
    """Short runs of packets that leave the time line, ahead or behind, after which it goes on as before."""
    stray = np.zeros(len(ticks), bool)
    steps = np.diff(ticks)
    if len(ticks) > 2:  # at either end there is only one neighbour to go by
        stray[[0, -1]] = (abs(steps[[0, -1]]) > _LONE_US) & (
            steps[[0, -1]] % WRAP_US > _LONGEST_GAP_AT_WRAP_US
        )
    before = np.flatnonzero(steps < -_JUMP_US)  # the packet before each step back
    for length in range(1, _LONGEST_GLITCH + 1):
        ahead = (before >= length) & (ticks[np.maximum(before - length, 0)] <= ticks[before + 1])
        behind = ~ahead & (ticks[np.minimum(before + length + 1, len(ticks) - 1)] >= ticks[before])
        for step in range(length):
            stray[before[ahead] - step] = stray[before[behind] + 1 + step] = True
        before = before[~(ahead | behind)]
    return stray


def _anchored(seconds: np.ndarray, restarts: np.ndarray, host: np.ndarray) -> np.ndarray:
    """Move the device's precise clock onto the host's jittery one.

    The host sees a packet late, never early, so the least delay gives the offset. It is found anew
    every few minutes, to follow the drift of the device's crystal.
    """
    seen = np.isfinite(host)
    if (host[seen] % 1 == 0).all() and (np.diff(host[seen]) == 0).any():
        host = host + 1  # stamps cut to whole seconds are up to a second early
    delay = host - seconds
    offset = np.full(len(seconds), np.nan)
    for part in np.split(np.arange(len(seconds)), restarts):
        if not len(stamped := part[seen[part]]):
            continue
        # One stamp that is hours out is damage, not a delay.
        stamped = stamped[abs(delay[stamped] - np.sort(delay[stamped])[len(stamped) // 2]) < 600]
        windows = int(np.clip(np.ptp(seconds[stamped]) // _DRIFT_WINDOW_S, 1, len(stamped)))
        promptest = [window[delay[window].argmin()] for window in np.array_split(stamped, windows)]
        offset[part] = np.interp(seconds[part], seconds[promptest], delay[promptest])
    found = np.flatnonzero(np.isfinite(offset))
    return seconds + np.interp(np.arange(len(seconds)), found, offset[found])
