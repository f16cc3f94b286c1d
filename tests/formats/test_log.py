from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from radiopose import RadioposeError, load_data, read_capture
from radiopose.formats.log import read_log, read_log_labels, read_takes, reader, writer
from radiopose.formats.log.layout import RUVIEW, Cue, Origin
from tests.sensors.nodes_on_paper import legacy_buffer, ruview_frame

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "log-v1.mcap"
START = 1_800_000_000.5
CAMERA = {"joints": ["head", "sacrum"], "unit": "m", "up": "+y"}


def write(path, packets, cues=(), seen=()):
    """Packet n is at n / 10 s. At the frames `seen`, the head's x is the frame's number."""
    log = writer.LogWriter(path, "p7")
    for seconds, activity in cues:
        log.cue(Cue(START + seconds, activity, activity != "empty"))
    for n in range(packets):
        time = START + n / 10
        log.packet(Origin(RUVIEW, "room", 10), time, time, ruview_frame(1, n, legacy_buffer(n % 50)))
        if seen:
            log.keypoints(
                CAMERA, time, np.array([[n, 1, 2, 1], [0, 0, 2, 0.5]]) * (1 if n in seen else np.nan)
            )
    log.close()
    return path


def test_a_log_of_version_1_opens_whole():
    capture = read_capture(VERSION_1)
    assert (capture.format, capture.frames, capture.skipped) == ("radiopose-log", 26, {"junk": 1})
    assert capture.synthetic and capture.clock == "unix"
    streams = {stream.links[0]: stream for stream in capture.streams}
    assert streams["lab:b>lab:c"].csi[:, 0, 0, 0].tolist() == [1j, 1 + 1j, 2 + 1j, 3 + 1j]
    assert streams["stock:router>stock:node3"].csi[0, 0, 0, 0] == -26 + 41j
    assert streams["stock:3c:71:bf:6d:2a:78>stock:desk"].csi[0, 0, 0, -1] == 26 + 42j
    (take,) = read_takes(VERSION_1)
    assert (take.name, take.activity, take.subject, take.rate) == (
        "log-v1-lab-01-walking",
        "walking",
        "p1",
        30,
    )
    assert (take.joints, take.image_size) == (("head", "sacrum"), (640, 480))
    np.testing.assert_allclose(take.keypoints[:, 0], [[0, 10], [1, 10], [2, 10], [3, 10]], atol=1e-3)


def test_guided_steps_become_labelled_takes(tmp_path, caplog):
    cues = [(-1, None), (0.95, "empty"), (5.95, None), (6.95, "open door/left"), (8.95, None)]
    path = write(tmp_path / "day.mcap", 100, cues, seen={12, *range(65, 85)})
    empty, door = read_takes(path)
    assert (empty.name, door.name) == ("day-01-empty", "day-02-open_door_left")
    assert (door.activity, door.subject, door.unit, door.up) == ("open door/left", "p7", "m", "+y")
    assert door.start == pytest.approx(START + 7, abs=1e-3) and not door.empty.any()
    assert door.csi[:, 0, 0].imag.tolist() == [40 + n % 50 for n in range(70, 90)]
    np.testing.assert_allclose(door.keypoints[:, 0, 0], [*range(70, 85), *[np.nan] * 5], atol=1e-3)
    # Within a second of a sighting, the room is not taken for empty.
    assert empty.empty.tolist() == [not (n <= 22 or n >= 55) for n in range(10, 60)]
    assert "saw somebody" in caplog.text
    (whole,) = read_takes(path, split=False)
    assert len(whole) == len(read_log_labels(path).time) == 100 and whole.empty.sum() == 32
    assert [take.activity for take in load_data(path)] == [empty.activity, "open door/left"]


def test_an_empty_take_begins_with_the_way_out_if_the_camera_saw_it(tmp_path):
    cues = [(-1, "lying"), (1.95, None), (4.95, "empty")]
    _, leaving = read_takes(write(tmp_path / "log.mcap", 80, cues, seen=range(30)))
    assert leaving.labelled.tolist() == [True] * 10 + [False] * 50
    assert leaving.empty.tolist() == [False] * 30 + [True] * 30 and leaving.activity is None


def test_a_camera_that_sees_nobody_does_not_make_the_room_empty(tmp_path):
    (take,) = read_takes(write(tmp_path / "log.mcap", 30, seen={3}))
    assert take.labelled.sum() == 1 and not take.empty.any()


def test_a_long_log_is_read_in_parts_that_lose_nothing(tmp_path, monkeypatch):
    cues = [(-1, None), (0.95, "walking"), (19.95, "empty"), (25.95, None)]
    path = write(tmp_path / "day.mcap", 300, cues, seen=range(150))
    monkeypatch.setattr(reader, "PART_BYTES", 15_000)
    monkeypatch.setattr(reader, "WHOLE_BYTES", 30_000)
    takes = read_takes(path)
    assert takes[0].name == "day-part1-01-walking" and max(map(len, takes)) < 70
    values = np.concatenate([take.csi[:, 0, 0].imag for take in takes])
    assert values.tolist() == [40 + n % 50 for n in range(10, 260)]
    assert np.concatenate([take.empty for take in takes]).tolist() == [n >= 200 for n in range(10, 260)]
    heads = np.concatenate([take.keypoints[:, 0, 0] for take in load_data(path)])
    np.testing.assert_allclose(heads, [*range(10, 150), *[np.nan] * 110], atol=1e-3)
    assert len(read_log_labels(path).time) == 300
    with pytest.raises(RadioposeError, match="`radiopose convert` writes it"):
        read_log(path)


def test_a_log_cut_at_any_byte_gives_the_packets_before_the_cut(tmp_path):
    data = write(tmp_path / "log.mcap", 3).read_bytes()
    ends = [data.index(legacy_buffer(n)) + 128 for n in range(3)]
    for size in range(data.index(b"/rooms"), len(data), 3):
        for padding in (b"", bytes(5000)) if size in ends else (b"",):  # a power cut can leave zeros
            (tmp_path / "cut.mcap").write_bytes(data[:size] + padding)
            assert read_log(tmp_path / "cut.mcap").frames == sum(end <= size for end in ends)


def test_damage_anywhere_gives_a_capture_or_a_clear_error(tmp_path):
    data, chance = VERSION_1.read_bytes(), np.random.default_rng(0)
    for place in [*range(0, 700, 3), *chance.integers(len(data), size=60)]:
        damaged = bytearray(data)
        damaged[place] ^= 1 << chance.integers(8)
        (tmp_path / "log.mcap").write_bytes(damaged)
        try:
            assert read_log(tmp_path / "log.mcap").frames <= 26
            read_takes(tmp_path / "log.mcap")
        except RadioposeError as error:
            assert "log" in str(error)


def test_other_mcap_tools_read_our_log_and_we_read_their_copy(tmp_path):
    with write(tmp_path / "log.mcap", 5).open("rb") as ours, (tmp_path / "copy.mcap").open("wb") as theirs:
        copy = Writer(theirs)
        copy.start()
        copy.add_metadata("radiopose", {"version": "1"})
        messages = list(make_reader(ours).iter_messages())
        _, channel, first = messages[0]
        assert (
            first.data == ruview_frame(1, 0, legacy_buffer()) and first.log_time == 1_800_000_000_500_000_000
        )
        number = copy.register_channel(channel.topic, channel.message_encoding, 0, channel.metadata)
        for *_, message in messages:
            copy.add_message(number, message.log_time, message.data, message.publish_time)
        copy.finish()
    assert read_log(tmp_path / "copy.mcap").frames == 5


def test_a_newer_log_or_another_programs_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "VERSION", 2)
    with pytest.raises(RadioposeError, match="version 2, newer"):
        read_log(write(tmp_path / "new.mcap", 1))
    with (tmp_path / "robot.mcap").open("wb") as file:
        other = Writer(file)
        other.start()
        other.finish()
    with pytest.raises(RadioposeError, match="not a log from"):
        read_log(tmp_path / "robot.mcap")


def test_a_log_is_never_overwritten(tmp_path):
    before = write(tmp_path / "log.mcap", 1).read_bytes()
    with pytest.raises(RadioposeError, match="never overwritten"):
        writer.LogWriter(tmp_path / "log.mcap")
    assert (tmp_path / "log.mcap").read_bytes() == before


def test_a_log_without_packets_says_so(tmp_path):
    assert read_log(write(tmp_path / "log.mcap", 0)).frames == 0
    with pytest.raises(RadioposeError, match="holds no packets"):
        read_takes(tmp_path / "log.mcap")
