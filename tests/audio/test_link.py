"""The audio message, and the sender and receiver over real sockets."""

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.audio import message, sender
from clickwatch.audio.message import End, Message, decode, encode
from clickwatch.audio.receiver import DROPPED, Receiver
from clickwatch.audio.sender import Sender, send_replay
from clickwatch.publish.sockets import Sockets
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from live_rig import until

RATE = 48_000
AUDIO = Block.starting(np.arange(10 * RATE, dtype=np.int32), RATE, 1_717_243_200_000_000)
BLOCKS = [AUDIO.cut(first, first + RATE // 10) for first in range(0, len(AUDIO), RATE // 10)]
HEADER = msgpack.unpackb(encode(Message("s", 0, 0, False, BLOCKS[0]))[0])


@pytest.fixture
def sockets():
    with Sockets() as sockets:
        yield sockets


@pytest.fixture
def receiver(sockets):
    return Receiver(sockets, "tcp://127.0.0.1:*", 3_600)


def address(receiver):
    return receiver.socket.get_string(zmq.LAST_ENDPOINT)


def deliver(source, receiver, items=(), store=True):
    taken = []
    for item in items:
        source.add(item)

    def step():
        source.exchange()
        taken.extend(receiver.receive())
        if store:
            receiver.mark_stored()
        receiver.answer()
        return not (source.unstored if store else source.untaken)

    until(step)
    return taken


@given(st.sampled_from(["int16", "int32", "float32"]), st.integers(1, 4), st.integers(1, 50), st.integers(0, 10**15))
def test_a_block_survives_the_wire(dtype, channels, frames, start_us):
    samples = np.arange(frames * channels).astype(dtype).reshape(channels, frames).T
    block = Block.starting(samples, RATE, start_us)
    got = decode([bytes(frame) for frame in encode(Message("s", 3, 1, True, block))]).item
    assert (got.rate, got.start_us, got.index, got.samples.dtype) == (RATE, block.start_us, block.index, dtype)
    assert np.array_equal(got.samples, samples)


@given(
    st.sampled_from(sorted(HEADER)),
    st.none() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary() | st.lists(st.integers(0, 9)),
    st.binary(max_size=16),
)
def test_any_header_is_decoded_or_refused_in_one_line(key, value, samples):
    for header in (msgpack.packb(HEADER | {key: value}), samples):
        try:
            assert decode([header, samples]).stream
        except InputError as error:
            assert str(error).isprintable()


@pytest.mark.parametrize(
    ("change", "samples", "cause"),
    [
        ({"rate": 8000}, b"1234", "rate"),
        ({"start_us": 1_717_243_200_000_000_000}, b"1234", "start_us"),
        ({"version": 2}, b"1234", "version"),
        ({}, b"123", "whole frames"),
        ({}, bytes(message.MAX_SAMPLE_BYTES + 4), "over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_names_its_fault(change, samples, cause):
    with pytest.raises(InputError, match=cause):
        decode([msgpack.packb(HEADER | change), samples])


def test_resending_adds_nothing(sockets, receiver, monkeypatch):
    monkeypatch.setattr(sender, "RESEND_S", 0)
    items = [*BLOCKS[:20], Break("overflow"), Break("tones", (1, 2)), *BLOCKS[30:40], End()]
    taken = [each.item for each in deliver(Sender(sockets, address(receiver), live=False), receiver, items)]
    assert [getattr(item, "index", item) for item in taken] == [getattr(item, "index", item) for item in items]


def test_a_block_past_the_size_limit_is_cut(sockets, receiver):
    block = Block.starting(np.arange(3 * 2**20, dtype=np.int32), RATE, 0)
    taken = deliver(Sender(sockets, address(receiver), live=False), receiver, [block])
    assert np.array_equal(np.concatenate([each.item.samples for each in taken]), block.samples)


def test_taken_is_not_yet_stored(sockets, receiver):
    source = Sender(sockets, address(receiver), live=False)
    deliver(source, receiver, BLOCKS[:20], store=False)
    assert source.unstored == 20
    assert deliver(source, receiver) == []


def test_a_full_spool_drops_the_oldest_and_says_so(sockets, receiver):
    source = Sender(sockets, address(receiver), live=True)
    deliver(source, receiver, BLOCKS[:1])
    for block in BLOCKS[1:]:
        source.add(block)
        source.drop_beyond(1.05)
    dropped, *kept = (each.item for each in deliver(source, receiver))
    assert dropped == DROPPED
    assert [block.index for block in kept] == [block.index for block in BLOCKS[-10:]]


def test_a_second_sender_is_refused_until_the_first_is_gone(sockets, receiver):
    first = Sender(sockets, address(receiver), live=False)
    deliver(first, receiver, BLOCKS[:2])
    second = Sender(sockets, address(receiver), live=False)
    second.add(BLOCKS[50])
    with pytest.raises(InputError, match="another sender"):
        until(lambda: second.exchange() or len(deliver(first, receiver, [Break("still here")])) != 1)

    for block in BLOCKS[2:6]:  # it dies with these still unread
        first.add(block)
    first.exchange()
    first.socket.close()
    taken = deliver(Sender(sockets, address(receiver), live=False), receiver, BLOCKS[50:52])
    assert [each.item.index for each in taken[-2:]] == [BLOCKS[50].index, BLOCKS[51].index]


def test_replay_gives_up_when_nothing_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pulled = iter(BLOCKS)
    with pytest.raises(InputError, match="no answer"):
        send_replay(pulled, "ipc://none", load_settings(None, ["capture.sender_timeout_s=1"]))
    assert len(list(pulled)) == len(BLOCKS) - message.WINDOW
