import hmac

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiopose import RadioposeError
from radiopose.formats import session, wire
from radiopose.formats.session import CAUSES, Guard, Refusal, Uplink

KEY, NODE, PEER = bytes(range(32)), bytes.fromhex("240ac4000001"), bytes.fromhex("f40ac4000002")
RECORDS = wire.encode_records([PEER], np.full((1, 56), 3 - 4j), np.array([-50]))


def joined(guard, node=NODE):
    uplink = Uplink(KEY, node, 30)
    hello = guard.admit(uplink.heartbeat(wire.Health()))
    assert hello.cause == "greeting" and uplink.receive(hello.reply)
    return uplink


def send(uplink):
    return uplink.round(uplink.sequence, wire.HT20, RECORDS)


def outcome(guard, datagram):
    packet = guard.admit(datagram)
    return packet.cause if isinstance(packet, Refusal) else "admitted"


def test_a_datagram_written_out_from_the_protocol_page_decodes():
    header = "52504f53 01 01 00 0b 240ac4000001 1e00 07000000 09000000 0000000000000000"
    body = "feffffff 0000008002000000 f40ac4000002 ce a1 03fc 807f"  # subcarriers -1 and 1
    message = bytes.fromhex(header + body)
    datagram = message + hmac.digest(KEY, message, "sha256")[:16]
    one = wire.decode(datagram)
    assert one[:7] == (NODE, 7, 9, False, 11, 30, 2**32 - 2)
    assert wire.subcarriers_of(one.layout) == (-1, 1)
    links = wire.unpack([one, one])
    assert links.source.tolist() == [0, 1] and links.sender.tolist() == [0xF40AC4000002] * 2
    assert links.rssi[0] == -50 and links.csi[0].tolist() == [3 - 4j, -128 + 127j]
    assert outcome(Guard(KEY), datagram) == "greeting"


@given(st.sets(st.integers(-32, 31), min_size=1), st.integers(1, 7), st.integers(0, 2**33))
def test_any_layout_survives_the_wire(subcarriers, links, number):
    random = np.random.default_rng(number)
    csi = random.integers(-128, 128, (links, len(subcarriers), 2)) @ [1, 1j]
    records = wire.encode_records([PEER] * links, csi, np.full(links, -200))
    one = wire.decode(Uplink(KEY, NODE, 30).round(number, wire.layout_of(sorted(subcarriers)), records))
    assert (
        one.simulated and one.number == number % 2**32 and set(wire.subcarriers_of(one.layout)) == subcarriers
    )
    np.testing.assert_array_equal(wire.unpack([one]).csi, csi)
    assert set(wire.unpack([one]).rssi) == {-128}


@pytest.mark.parametrize("subcarriers", [[], [2, 1], [1, 1], [-33], [32]])
def test_subcarriers_that_do_not_fit_are_refused(subcarriers):
    with pytest.raises(RadioposeError, match="20 MHz"):
        wire.layout_of(subcarriers)


def test_every_cut_extension_and_flipped_bit_is_refused():
    guard = Guard(KEY)
    uplink = joined(guard)
    for good in (send(uplink), uplink.heartbeat(wire.Health())):
        bad = [good[:size] for size in range(len(good))] + [good + bytes(size) for size in (1, 120, 60_000)]
        bad += [(int.from_bytes(good) ^ 1 << bit).to_bytes(len(good)) for bit in range(8 * len(good))]
        assert {outcome(guard, one) for one in bad} == {"junk", "wrong length", "newer protocol", "forged"}
        assert outcome(guard, good) == "admitted"


def test_each_datagram_is_admitted_once_in_any_order_within_the_window():
    guard = Guard(KEY)
    uplink = joined(guard)
    too_late, *sent = [send(uplink) for _ in range(session.WINDOW + 1)]
    np.random.default_rng(0).shuffle(sent)
    assert {outcome(guard, one) for one in sent} == {"admitted"}
    assert {outcome(guard, one) for one in [*sent, too_late]} == {"replayed"}
    uplink.sequence += 2**31
    assert outcome(guard, send(uplink)) == "admitted" and outcome(guard, sent[0]) == "replayed"


def test_nothing_is_replayed_after_either_end_restarts():
    first = Guard(KEY)
    uplink = joined(first)
    old = [send(uplink) for _ in range(3)]
    assert outcome(first, old[0]) == "admitted"

    second = Guard(KEY)
    assert not any(outcome(second, one) == "admitted" for one in old)
    welcome = second.admit(send(uplink)).reply
    assert uplink.receive(welcome)
    before_reboot = send(uplink)
    assert outcome(second, before_reboot) == "admitted"
    assert not any(uplink.receive(reply) for reply in [welcome, *(second.admit(one).reply for one in old)])

    rebooted = joined(second)
    assert not rebooted.receive(welcome)
    for one in [*old, before_reboot]:
        assert outcome(second, send(rebooted)) == "admitted" and outcome(second, one) == "stale"


def test_a_reply_is_never_longer_than_what_caused_it():
    hello = Uplink(KEY, NODE, 30).round(0, wire.layout_of([1]), RECORDS[:, :10])
    assert len(Guard(KEY).admit(hello).reply) < len(hello)


def test_strangers_and_unlisted_nodes_get_no_reply_and_no_memory(monkeypatch):
    def hello(key, number):
        return Uplink(key, number.to_bytes(6), 30).heartbeat(wire.Health())

    guard = Guard(KEY, [NODE])
    refusals = [guard.admit(hello(key, number)) for key in (KEY, b"x" * 32) for number in range(50)]
    assert {(one.cause, one.reply) for one in refusals} == {("unlisted", None), ("forged", None)}
    assert not guard._sessions and outcome(Guard(None), hello(KEY, 1)) == "no key"

    monkeypatch.setattr(session, "MOST_SESSIONS", 2)
    guard = Guard(KEY)
    causes = [outcome(guard, hello(KEY, number)) for number in range(3)]
    assert causes == ["greeting", "greeting", "too many nodes"] and set(causes) <= CAUSES.keys()
