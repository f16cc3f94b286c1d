import re
from pathlib import Path

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.core.recording import Recording
from radiopose.simulation import Room, simulate_take

MANUAL = Path(__file__).parents[2] / "docs" / "simulator.md"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("peple = 3", "`peple` is not a setting. Use size"),
        ("[camera]\nzoom = 2", "`camera.zoom` is not a setting. Use position"),
        ("[radar]\nbandwidth = 160", "`radar.bandwidth` is 160"),
        ("people = 0", "`people` is 0"),
        ("people = true", "`people` is True"),
        ("seconds = nan", "`seconds` is nan"),
        ("size = [6, 5]", "too few numbers"),
        ("activities = ['dancing']", "'dancing' is no activity"),
        ("nodes = [[1, 1, 1], [2, 2, 2]]", r"name = \[x, y, z\]"),
        ("[nodes]\na = [1, 1, 1]", "at least 2"),
        ("[nodes]\na = [1, 1, 1]\nb = [100, 100, 130]", "node `b` .* outside the room"),
        ("[nodes]\na = [1, 1, 1]\nb = [1, 1, 1]", "same place"),
        ("[nodes]\na = [1, 1, 1]\n'b>c' = [2, 1, 1]", "cannot name a node"),
        ("area = [[4, 4], [1, 1]]", "low corner first"),
        ("[camera]\nposition = [3, 3.8, 2.9]", "cannot see"),
        ("people = 1000\ntakes = 1000", "GB"),
        ('people = 1\nactivities = ["lying"]\nseconds = 600\nrate = 1000', "one take is 2.9 GB"),
        ("size = ", "not valid TOML"),
    ],
)
def test_a_bad_room_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "room.toml").write_text(text)
    with pytest.raises(RadioposeError, match=f"room.toml.*{cause}"):
        Room.load(tmp_path / "room.toml")


@pytest.mark.parametrize("size", [(3, 3, 2.2), (20, 12, 6)])
def test_the_defaults_follow_the_size(size):
    for activity in ("open_door", "falling"):
        assert simulate_take(Room(size=size), activity, seconds=4).labelled.mean() > 0.5


def test_the_manuals_room_is_simulated_and_nothing_is_overwritten(cli, tmp_path):
    room, output = tmp_path / "room.toml", tmp_path / "takes"
    room.write_text(re.search(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1], encoding="utf-16")
    assert "simulated" in cli("simulate", room, "-o", output).stdout
    take = Recording.load(output / "train" / "walking-person1-1.npz")
    assert (take.links[0], take.csi.shape, take.unit, take.synthetic) == (
        "door>window",
        (180, 6, 51),
        "m",
        True,
    )
    assert not np.any(Recording.load(next((output / "test").glob("empty*"))).present)
    assert "already holds" in cli("simulate", "-o", output, fails=True).stderr
