import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radiopose.dsp.framer import Framer

START = 1_800_000_000.123
packets = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 2)), min_size=1, max_size=60)


def expected(heard):
    """Each cell's last packet, by its position in `heard`. Times are in tenths of a frame."""
    frames = np.full((max(tenth for tenth, _ in heard) // 10 + 1, 3), np.nan)
    for position, (tenth, link) in sorted(enumerate(heard), key=lambda item: item[1][0]):
        frames[tenth // 10, link] = position
    return frames


@given(packets, st.integers(1, 60))
def test_frames_hold_the_last_packet_however_packets_are_batched(heard, batch):
    tenths, link = np.array(heard).T
    time, value = START + tenths / 300, np.arange(len(heard), dtype=np.float32)
    pushed, put = Framer(3, 2, 30, START), Framer(3, 2, 30, START)
    for first in range(0, len(heard), batch):
        part = slice(first, first + batch)
        pushed.push(time[part], link[part], np.c_[value, value][part], value[part])
    for packet in zip(time, link, np.c_[value, value], value, strict=True):
        put.put(*packet)
    for framer in (pushed, put):
        csi, rssi = framer.pull()
        np.testing.assert_array_equal(rssi, expected(heard))
        np.testing.assert_array_equal(csi[..., 1].real, expected(heard))


def test_a_released_frame_never_changes():
    framer = Framer(1, 1, 10, 0.0)
    framer.put(0.05, 0, np.ones(1), -40)
    csi, _ = framer.pull(2)
    framer.put(0.15, 0, np.ones(1), -40)
    framer.push(np.array([0.06]), np.array([0]), np.zeros((1, 1)), np.array([-40]))
    assert framer.late == 2 and csi[0] == 1 and np.isnan(csi[1]) and len(framer.pull()[0]) == 0


def test_a_link_can_join_midway():
    framer = Framer(1, 1, 10, 0.0)
    framer.put(0.0, 0, np.ones(1), -40)
    framer.add_link()
    framer.put(0.1, 1, np.ones(1), -50)
    np.testing.assert_array_equal(framer.pull()[1], [[-40, np.nan], [np.nan, -50]])
