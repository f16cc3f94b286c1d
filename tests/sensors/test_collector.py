import gc
import random
import time
import tracemalloc

import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.formats import wire
from radiopose.formats.log import read_log
from radiopose.formats.session import Uplink
from radiopose.sensors.advice import advise
from radiopose.sensors.clock import RoundClock, TickClock, steady_clock
from radiopose.sensors.collector import Collector
from radiopose.sensors.inputs import default_udp
from radiopose.sensors.site import Site
from tests.sensors.nodes_on_paper import KEY, MACS, SITE, Bench, assert_log_gives, legacy_buffer, ruview_frame


def test_a_frame_is_released_by_the_last_datagram_of_its_round():
    with Bench() as bench:
        bench.send(bench.datagram("a", 7))
        bench.send(bench.datagram("b", 7))
        assert not bench.frames
        bench.send(bench.datagram("c", 7))
    (frames,) = bench.frames
    assert frames.links == ("a>b", "a>c", "b>a", "b>c", "c>a", "c>b")
    assert frames.csi[0, :, 5].tolist() == [7, 7, 7 + 1j, 7 + 1j, 7 + 2j, 7 + 2j]
    assert frames.rssi[0].tolist() == [-40, -40, -40, -60, -60, -60]
    assert (frames.room, frames.rate, frames.channel, frames.simulated) == ("lab", 30, 6, True)


def test_a_missing_node_delays_a_frame_by_30_ms_and_a_dead_one_not_at_all():
    with Bench() as bench:
        bench.play(range(3))
        bench.play([3], "ab", period=0.029)
        assert bench.rounds() == [0, 1, 2]
        bench.wait(0.002)
        assert bench.rounds() == [0, 1, 2, 3] and bench.rounds("a>c") == [0, 1, 2, -1]
        bench.play(range(4, 40), "ab")
        bench.play([40], "ab", period=0)
        assert bench.rounds() == list(range(41))


def test_a_silent_room_gives_empty_frames_and_carries_on():
    with Bench() as bench:
        bench.play(range(3))
        for _ in range(60):
            bench.wait(1 / 30)
        assert 45 <= len(bench.rounds()) <= 50
        bench.play(range(63, 66))
    assert bench.rounds() == [0, 1, 2, *[-1] * 60, 63, 64, 65]


def test_a_stalled_collector_loses_nothing_that_its_socket_held():
    with Bench() as bench:
        bench.play([0])
        for name in "abc":
            for number in range(1, 25):
                bench.socket.send(bench.datagram(name, number))
        bench.now += 24 / 30
        bench.play([25])
    assert bench.rounds("a>c") == bench.rounds("c>a") == list(range(26))


def test_a_host_that_slept_skips_the_gap():
    with Bench() as bench:
        bench.play(range(3))
        bench.now += 86_400
        bench.play(range(30 * 86_400 + 3, 30 * 86_400 + 6))
    assert [n for n in bench.rounds() if n >= 0] == [0, 1, 2, 3, 4, 5] and len(bench.rounds()) < 40
    assert bench.frames[-1].time == pytest.approx(bench.now, abs=0.1)


def test_round_numbers_wrap():
    with Bench() as bench:
        bench.play(range(2**32 - 3, 2**32 + 3))
    assert bench.rounds() == [93, 94, 95, 96, 97, 98]


def test_a_room_that_restarts_its_rounds_keeps_its_place_in_time():
    with Bench() as bench:
        bench.play(range(5000, 5003))
        bench.wait(1)
        for name in "abc":
            bench.boot(name)
        bench.play(range(10, 13))
        assert bench.node("a").restarts == 1
    assert bench.rounds() == [0, 1, 2, *[-1] * 30, 10, 11, 12]


def test_one_node_out_of_step_does_not_disturb_the_others():
    with Bench() as bench:
        for number in range(20):
            bench.play([number], "ab", period=0)
            bench.play([9000 + number], "c")
        assert bench.node("c").refused == {"out of step": 20}
    assert bench.rounds() == list(range(20))


@pytest.mark.parametrize("drift", [-200e-6, 200e-6])
def test_round_times_follow_the_host_despite_drift_and_jitter(drift):
    clock, jitter = RoundClock(), np.random.default_rng(0).exponential(0.01, 54_000)
    true = 1000 + np.arange(54_000) / 30 * (1 + drift)  # half an hour, drifting by eleven rounds
    times = np.array([clock.time_of(n, 30, t, t) for n, t in enumerate(true + 0.025 + jitter)])
    assert abs(times - true).max() < 1.5 / 30
    assert 9 <= (abs(np.diff(times) * 30 - 1) > 1e-6).sum() <= 12


def test_serial_rows_keep_the_boards_spacing_through_bursts_wrap_and_reboot():
    clock = TickClock()
    ticks = [2**32 - 15_000, 2**32 - 5_000, 5_000, 15_000, 7, 10_007]
    times = [clock.time_of(*row) for row in zip(ticks, [5.02, 5.02, 5.02, 5.04, 9, 9.02], strict=True)]
    assert times == pytest.approx([5.0, 5.01, 5.02, 5.03, 9, 9.01])


def test_the_clock_ignores_a_step_of_the_hosts(monkeypatch):
    clock, wall = steady_clock(), time.time()
    monkeypatch.setattr(time, "time", lambda: wall - 3600)
    assert clock() == pytest.approx(wall, abs=60)


@pytest.mark.parametrize("rate", [None, 20, 50])
def test_live_frames_equal_the_converted_log_whatever_the_network_does(tmp_path, rate):
    chance, arrivals = random.Random(1), []
    with Bench(log=tmp_path / "log.mcap", rate=rate) as bench:
        began = bench.now
        for number in range(150):
            for name in "abc" if not 60 <= number < 90 else "":
                datagram = bench.datagram(name, number)
                for _ in range(chance.choice([0, 1, 1, 1, 1, 2])):
                    arrivals.append((began + number / 30 + chance.expovariate(50), datagram))
        for arrival, datagram in sorted(arrivals):
            bench.wait(arrival - bench.now)
            bench.send(datagram)
        bench.wait(1)
        nodes = [bench.node(name) for name in "abc"]
    assert_log_gives(bench.frames, tmp_path / "log.mcap")
    capture = read_log(tmp_path / "log.mcap")
    assert capture.skipped["late"] == sum(node.refused["late"] for node in nodes) > 0
    assert capture.skipped["replayed"] == len(arrivals) - len({datagram for _, datagram in arrivals})
    assert capture.frames == 2 * sum(node.used for node in nodes) > 400


def test_without_live_frames_no_packet_is_too_late(tmp_path):
    with Bench(log=tmp_path / "log.mcap", framing=False) as bench:
        held = bench.datagram("c", 1)
        bench.play(range(30), "ab")
        bench.send(held)
    capture = read_log(tmp_path / "log.mcap")
    times = {stream.links[0]: stream.time for stream in capture.streams}
    assert capture.frames == 122 and not capture.skipped and times["a>c"][0] == times["a>b"][1]


def test_a_new_rate_takes_over_where_the_old_one_left_off():
    with Bench() as bench:
        bench.play(range(4))
        bench.collector.set_rate("lab", 15)
        bench.play(range(4, 10))
    assert bench.rounds() == [0, 1, 2, 3, 5, 7, 9] and bench.frames[-1].rate == 15


def test_the_commoner_layout_is_framed():
    narrow = wire.layout_of(range(1, 11))
    with Bench() as bench:
        bench.send(bench.datagram("a", 0, narrow))
        bench.play(range(1, 5))
        bench.send(bench.datagram("b", 5, narrow))
        assert bench.node("b").refused == {"other layout": 1}
    assert bench.frames[-1].subcarriers == wire.subcarriers_of(wire.HT20) and bench.rounds()[-1] == 4


def test_a_changed_channel_shows_in_frames_and_advice():
    with Bench() as bench:
        bench.play([0])
        for uplink in bench.uplinks.values():
            uplink.channel = 11
        bench.play([1])
        assert "changed WiFi channel" in " ".join(advise(bench.collector.health()))
    assert [frames.channel for frames in bench.frames] == [6, 11]


def test_ruview_frames_of_mixed_kinds_share_the_legacy_tones(tmp_path):
    rising = np.arange(-32, 32)
    wide = (np.abs(np.r_[0:64, -64:0] - 0.0) - 2) % 200 <= 56
    ht40 = legacy_buffer(2, rising) + (9 * np.c_[wide, wide]).astype(np.int8).tobytes()
    with Bench(None, accept=["ruview"], log=tmp_path / "log.mcap") as bench:
        for number, buffer in enumerate([legacy_buffer(0), legacy_buffer(1, rising), ht40, legacy_buffer(3)]):
            for node in (1, 1, 9) if number else (1,):
                bench.send(ruview_frame(node, (2**32 - 2 + number) % 2**32, buffer))
            bench.wait(0.034)
        bench.send(ruview_frame(1, 5, bytes(14)))
        assert bench.node("node1").refused == {"duplicate": 3, "unknown layout": 1}
    tones = np.r_[-26:0, 2:27]
    for value, frames in enumerate(bench.frames):
        assert frames.subcarriers == tuple(tones) and not frames.simulated and frames.channel == 6
        np.testing.assert_array_equal(frames.csi[0, 0], tones + (value + 40) * 1j)
    assert [frames.links for frames in bench.frames[:2]] == [
        ("router>node1",),
        ("router>node1", "router>node9"),
    ]
    assert_log_gives(bench.frames, tmp_path / "log.mcap")


def test_unsigned_frames_need_accepting_and_never_join_a_room_of_our_nodes():
    with Bench() as bench:
        bench.send(ruview_frame(1, 0, legacy_buffer()))
        assert "--accept ruview" in advise(bench.collector.health())[0]
    with Bench(accept=["ruview"]) as bench:
        bench.send(ruview_frame(1, 0, legacy_buffer()))
        bench.wait(0.04)
    assert [frames.room for frames in bench.frames] == ["stock"]


def test_bad_datagrams_are_counted_and_dropped_without_growth(tmp_path):
    chance = random.Random(0)
    with Bench(accept=["ruview"], log=tmp_path / "log.mcap") as bench:
        good = bench.datagram("a", 0)
        bench.send(good)

        def flood(times):
            for _ in range(times):
                stranger = b"\x06" + chance.randbytes(5)
                for datagram in (
                    b"",
                    b"x" + chance.randbytes(2) + b"x" + chance.randbytes(50),
                    good[:60],
                    good + bytes(8000),
                    ruview_frame(1, 0, legacy_buffer())[:-1],
                    b"\x02\x00\x11\xc5" + bytes(28),
                    good[:-1] + bytes([good[-1] ^ 1]),
                    good,
                    Uplink(bytes(32), stranger, 30).heartbeat(wire.Health()),
                    Uplink(KEY, stranger, 30).heartbeat(wire.Health()),
                ):
                    bench.send(datagram)
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        before, after = flood(20), flood(180)
        tracemalloc.stop()
        assert after - before < 5000
        assert bench.node("a").refused == {"forged": 200, "replayed": 200}
    capture = read_log(tmp_path / "log.mcap")
    assert capture.frames == 2 and capture.skipped == {
        "junk": 400,
        "wrong length": 600,
        "other RuView message": 200,
        "forged": 400,
        "replayed": 200,
        "unlisted": 200,
    }


def test_a_datagram_from_before_a_restart_of_the_collector_is_refused():
    with Bench() as bench:
        earlier = bench.datagram("a", 0)
    with Bench() as bench:
        bench.send(earlier)
        bench.wait(1)
        assert not bench.frames and bench.node("a").refused == {"stale": 1}


def test_health_names_the_silent_node_and_measures_rates():
    with Bench() as bench:
        bench.play(range(20), "ab")
        bench.datagram("a", 20)  # never sent
        bench.play(range(21, 70), "ab")
        health = bench.collector.health()
        assert (bench.node("a").used, bench.node("a").lost, bench.node("c").silent_seconds) == (69, 1, None)
    links = {link.name: link for link in health.rooms["lab"].links}
    assert (links["c>b"].packets, links["c>b"].rssi, links["a>c"].packets) == (69, -60, 0)
    assert links["c>b"].rate == pytest.approx(30, abs=1.5)
    assert advise(health) == ["lab: nothing usable from c. Check power and WiFi, or the cable and baud rate."]


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        (wire.Health(), "hears no peer"),
        (wire.Health(refused=90), "refuses its peers' beacons"),
        (wire.Health(refused=2, unreadable=90), "unknown layout"),
        (wire.Health(heard=2, bssid=b"second"), "another access point"),
    ],
)
def test_a_heartbeat_says_why_a_node_does_not_measure(said, advice):
    with Bench() as bench:
        for health in (wire.Health(heard=2), said):
            bench.send(bench.uplinks["a"].heartbeat(health))
        (line,) = [line for line in advise(bench.collector.health()) if line.startswith("lab: a ")]
    assert advice in line


def test_the_default_address_is_open_only_when_that_is_of_use():
    assert default_udp(Site(), accepts_datagrams=True, has_serial=False) == "0.0.0.0:5005"
    assert default_udp(Site(), accepts_datagrams=False, has_serial=False) == "127.0.0.1:5005"
    assert default_udp(Site(), accepts_datagrams=False, has_serial=True) is None
    assert default_udp(Site(udp="127.0.0.2:9"), accepts_datagrams=False, has_serial=True) == "127.0.0.2:9"


def test_a_port_in_use_is_explained_and_leaves_no_log(tmp_path):
    with Collector(udp="127.0.0.1:0") as first, pytest.raises(RadioposeError, match="Stop any other"):
        Collector(udp=f"127.0.0.1:{first.address[1]}", log=tmp_path / "log.mcap")
    assert not any(tmp_path.iterdir())


def test_one_room_of_a_site_can_be_heard_alone():
    rooms = {"yard": {"nodes": {"x": "02:00:00:00:01:01", "y": "02:00:00:00:01:02"}}, "lab": {"nodes": MACS}}
    with Bench(type(SITE)(rooms=rooms, key=SITE.key), only="lab") as bench:
        bench.send(Uplink(KEY, bytes([2, 0, 0, 0, 1, 1]), 30).heartbeat(wire.Health()))
        assert bench.collector.rooms == ("lab",) and not bench.collector.refused()
