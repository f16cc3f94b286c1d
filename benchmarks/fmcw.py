"""Pose accuracy against a radar's bandwidth and receivers, in the simulator's default room.

Every model trains for the same short time, so the table ranks the radars and understates them all.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from radiopose.evaluation.evaluate import evaluate
from radiopose.learning.training import train
from radiopose.simulation import Room, simulate_set, simulate_take

BANDWIDTHS = 25e6, 160e6, 1e9
RECEIVERS = 1, 2, 4
BUDGET = 16  # CPU seconds of training for each row


def takes(**settings):
    room = Room(unit="m", **settings)
    strangers = range(room.people, room.people + 6)
    test = [simulate_take(room, activity, person) for person in strangers for activity in room.activities]
    return list(simulate_set(room, "train")), test


def first_receivers(recordings, count):
    return [replace(take, csi=take.csi[:, :count], links=take.links[:count]) for take in recordings]


def score(training, test):
    with tempfile.TemporaryDirectory() as folder:
        train(training, Path(folder) / "model", budget=BUDGET)
        return evaluate(Path(folder) / "model", test)


def show(radio, receivers, scores):
    errors = " | ".join(f"{100 * scores[key]:.1f}" for key in ("mpjpe", "root_relative_mpjpe"))
    print(f"| {radio} | {receivers} | {errors} | {scores['pck']['20']:.0f} |", flush=True)


def main():
    print("| Simulated radio | Receivers | MPJPE (cm) | Root-relative (cm) | PCK@20 |\n|---|---|---|---|---|")
    for bandwidth in BANDWIDTHS:
        parts = takes(radar={"bandwidth": bandwidth, "receivers": max(RECEIVERS)})
        for count in RECEIVERS:
            show(
                f"FMCW, {bandwidth / 1e6:,.0f} MHz", count, score(*(first_receivers(p, count) for p in parts))
            )
    wifi = score(*takes())
    show("WiFi, four ESP32 nodes", 4, wifi)
    show("None: the true activity's median pose", "", wifi["baselines"]["activity_pose"])
    show("None: the mean pose", "", wifi["baselines"]["mean_pose"])


if __name__ == "__main__":
    main()
