"""The messages of a board that holds a policy."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.hil.protocol import Answer, Decoder, Info, Mode, Query, Resident, VehicleKind, encode
from raydrive.hil.protocol.codec import frame

u16, i16, u32 = st.integers(0, 2**16 - 1), st.integers(-(2**15), 2**15 - 1), st.integers(0, 2**32 - 1)
BOARD = {"vehicle": VehicleKind.SLIDER, "period_us": 1000, "limits": (0, 0, 0), "min_range_mm": 1, "max_range_mm": 2}
residents = st.builds(Resident, st.sampled_from(Mode), st.booleans(), st.booleans(), u32, u32)
messages = st.one_of(
    st.builds(Query, u16, u16, st.booleans(), st.lists(u16, min_size=1, max_size=512).map(tuple)),
    st.builds(Answer, u16, u16, st.integers(0, 5), st.tuples(i16, i16, i16), u32),
    residents.map(lambda resident: Info(**BOARD, angles_deg=(0.0, 45.0), resident=resident)),
)


@given(messages)
def test_each_survives_the_wire(message):
    assert Decoder().feed(encode(message)) == [message]


@given(st.sampled_from([b"\x04", b"\x84"]), st.binary(min_size=8, max_size=20))
def test_whatever_is_accepted_encodes_to_the_same_bytes(kind, fields):
    wire = frame(kind + fields)
    assert [encode(message) for message in Decoder().feed(wire)] in ([], [wire])


@pytest.mark.parametrize(
    "payload",
    ["04 0100 0100 00", "04 0100 0100 02 0000", "04 0100 0100 00 000000", "84 0100 0100 06 000000000000 00000000"],
)
def test_an_implausible_one_is_counted_and_dropped(payload):
    decoder = Decoder()
    assert decoder.feed(frame(bytes.fromhex(payload))) == [] and decoder.bad_frames == 1
