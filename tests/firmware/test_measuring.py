"""The firmware's schedule and packets, against the real collector."""

from contextlib import ExitStack

import numpy as np
import pytest

from radiopose.formats import wire
from radiopose.formats.session import Guard
from radiopose.sensors.collector import Collector
from tests.firmware.boards import SECOND, TONES, Room, channel_of
from tests.sites import mac_of, write_site


@pytest.fixture
def start(flash, tmp_path):
    """A room whose nodes were switched on one by one, and have had time to find each other."""
    with ExitStack() as stack:

        def start(nodes, rate=30, **radio):
            room = Room(flash(site := write_site(tmp_path, nodes, rate)))
            stack.callback(room.close)
            room.site, room.radio = site, radio
            room.collect = lambda: stack.enter_context(Collector(site, "127.0.0.1:0", clock=room.clock))
            room.collector = room.collect()
            for board in reversed(room.boards):
                room.power_on(board)
                room.run(0.047)
            room.run(0.3)
            return room

        yield start


def health(room, number):
    """What the node said in its last heartbeat."""
    beats = [one for one in map(wire.decode, room.uploads) if isinstance(one, wire.Heartbeat)]
    return [beat.health for beat in beats if beat.node == mac_of(number)][-1]


def full(packets, rounds, without=""):
    """Whether every link that does not touch the node `without` came in each round, give or take one."""
    wanted = [count for name, count in packets.items() if not (without and without in name)]
    return bool(wanted) and all(abs(count - rounds) <= 1 for count in wanted)


@pytest.mark.parametrize(("nodes", "rate", "secondary"), [(2, 100, 0), (4, 30, 1), (8, 30, 2)])
def test_every_link_reaches_its_place_in_the_frames(start, nodes, rate, secondary):
    room = start(nodes, rate, secondary=secondary)
    packets = room.run(0.5)
    assert len(packets) == nodes * (nodes - 1) and full(packets, rate / 2)
    frames = room.frames[-1]
    assert list(frames.subcarriers) == TONES and frames.channel == 11 and frames.simulated
    for name, csi, rssi in zip(frames.links, frames.csi[-1], frames.rssi[-1], strict=True):
        sender, receiver = (mac_of(int(end[1:])) for end in name.split(">"))
        np.testing.assert_array_equal(csi, channel_of(sender, receiver))
        assert rssi == -40 - sender[-1]
    times = [time for time, *_ in room.beacons[-3 * nodes :]]
    assert np.diff(times).min() > SECOND / rate / (2 * nodes) - 500  # no two turns collide


@pytest.mark.parametrize("number", [1, 3])  # the first turn, and the fastest and oldest clock
def test_rounds_go_on_without_any_one_node_and_it_rejoins(start, number):
    room = start(3)
    board = room.boards[number - 1]
    board.power_off()
    room.run(1.2)
    assert full(room.run(0.5), 15, without=f"n{number}")
    room.power_on(board)
    room.run(0.2)
    assert full(room.run(0.5), 15)
    rounds = [one for one in map(wire.decode, room.uploads) if isinstance(one, wire.Round)]
    assert set(np.diff([one.number for one in rounds if one.node == mac_of(2)])) == {1}


def test_nodes_that_cannot_hear_each_other_still_share_the_round(start):
    room = start(3, 10)
    room.lost = lambda *ends: mac_of(2) not in ends
    room.run(30)
    packets = room.run(2)
    assert packets.pop("n1>n3") == packets.pop("n3>n1") == 0 and full(packets, 20)


def test_a_restarted_collector_is_trusted_at_once_and_takes_no_old_datagram(start):
    room = start(3)
    old = list(room.uploads)
    room.collector = room.collect()
    room.run(0.1)
    assert full(room.run(0.5), 15)
    used = [node.used for node in room.collector.health().rooms["hall"].nodes]
    for datagram in old:
        room.sockets[room.boards[0]].sendto(datagram, room.collector.address)
    room.collector.poll(0)
    assert [node.used for node in room.collector.health().rooms["hall"].nodes] == used
    assert full(room.run(0.5), 15)


def test_a_node_ignores_old_forged_and_cut_welcomes(start):
    room = start(2)
    board, earlier = room.boards[0], [one for one in room.uploads if one[8:14] == mac_of(1)]
    other = Guard(room.site.require_key())
    stale, fresh = other.admit(earlier[0]).reply, other.admit(earlier[-1]).reply
    for_its_peer = other.admit(next(one for one in room.uploads[::-1] if one[8:14] == mac_of(2))).reply
    for reply in (stale, for_its_peer, fresh[:-1], fresh + b"\0", fresh[:24] + bytes(8) + fresh[32:], b""):
        room.tell(board, "udp", reply)
    room.run(0.2)
    assert "stale" not in room.collector.health().rooms["hall"].nodes[0].refused
    room.tell(board, "udp", fresh)
    room.run(0.2)
    assert room.collector.health().rooms["hall"].nodes[0].refused["stale"] == 1


def test_a_sequence_number_that_runs_out_starts_a_new_session(start):
    room = start(2)
    room.tell(room.boards[0], "age")
    room.run(0.3)
    assert full(room.run(0.5), 15)
    assert room.collector.health().rooms["hall"].nodes[0].restarts == 1


@pytest.mark.parametrize("restart", [False, True])
def test_replayed_and_forged_beacons_give_no_csi_and_do_not_move_the_clock(start, restart):
    room = start(2)
    room.run(2)
    recorded = [beacon for _, sender, beacon in room.beacons if sender == mac_of(2)][-30:]
    ahead = recorded[-1][:11] + b"\x01" + recorded[-1][12:]
    room.boards[1].power_off()
    if restart:  # Its clock starts again, so the old beacons lie in its future.
        room.power_on(room.boards[0])
    room.run(0.1)
    first = len(room.uploads)
    for beacon in [*recorded, ahead]:
        room.broadcast(mac_of(2), beacon)
        room.run(1 / 30)
    room.run(1)
    assert not any(isinstance(wire.decode(one), wire.Round) for one in room.uploads[first:])
    assert health(room, 1).refused > len(recorded) and not health(room, 1).measuring
    assert abs(int.from_bytes(room.beacons[-1][2][7:14], "little") / SECOND - health(room, 1).uptime) < 1.1


def test_replayed_beacons_do_not_disturb_a_working_room(start):
    room = start(2)
    old = [beacon for _, sender, beacon in room.beacons if sender == mac_of(2)]
    room.power_on(room.boards[1])
    room.run(0.3)
    before = len(room.uploads)
    for beacon in old * 3:
        room.broadcast(mac_of(2), beacon)
        room.run(1 / 30)
    rounds = [one for one in map(wire.decode, room.uploads[before:]) if isinstance(one, wire.Round)]
    assert abs(len(rounds) - 2 * 3 * len(old)) <= 2


@pytest.mark.parametrize("radio", [{"sig_mode": 0, "size": 128}, {"wide": 1, "size": 384}, {"stbc": 1}])
def test_an_unknown_layout_is_counted_and_the_node_is_alive_but_not_measuring(start, radio):
    room = start(2, **radio)
    assert not room.run(1)
    said = health(room, 1)
    assert said.unreadable > 20 and (said.peers, said.heard, said.measured) == (1, 0, 0)


def test_a_heartbeat_names_the_access_point_and_counts_links(start):
    room = start(3)
    room.run(2)
    said = health(room, 2)
    assert (said.bssid.hex(":"), said.rssi, said.uptime, said.revision) == ("02:00:00:00:00:a9", -47, 2, 1)
    assert (said.peers, said.heard, said.dropped) == (2, 2, 0) and 110 <= said.measured <= 122


def test_a_node_in_no_room_stays_off_the_air(flash, tmp_path):
    board = flash(write_site(tmp_path))[0]
    board.mac = mac_of(9)
    [(channel, datagram)] = board.power_on().tell("tick", 0)
    assert channel == "udp" and wire.decode(datagram).health.peers == 0 and board.wake == SECOND
