import contextlib

import msgpack
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.serving.groot_link import decode_object, encode_array
from dreamavoid_gym.transport.wire import MAX_DEPTH, MAX_VALUES, pack, unpack

DTYPES = st.sampled_from(["?", "u1", "<i2", ">i4", "<u8", "<f2", "<f4", ">f8", "S3", "<U4"]).map(np.dtype)
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=4))
PLAIN = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text() | st.binary()
MESSAGES = st.recursive(
    PLAIN | ARRAYS | ARRAYS.map(np.transpose) | st.sampled_from([np.True_, np.float32(0.1), np.uint8(7)]),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def outline(value):
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype.kind, value.dtype.itemsize, value.shape
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items()}
    return type(value)(map(outline, value)) if isinstance(value, list | tuple) else type(value)


def array(data=b"\0" * 8, dtype="<f4", shape=(2,)):
    return msgpack.packb({b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": shape})


@given(MESSAGES)
def test_a_message_comes_back_as_it_was_sent(message):
    back = unpack(pack(message, keep_tuples=True))
    np.testing.assert_equal(back, message)
    assert outline(back) == outline(message)


@given(MESSAGES, st.data())
def test_a_damaged_message_is_read_or_refused_but_raises_nothing_else(message, data):
    whole = pack(message)
    at = data.draw(st.integers(0, len(whole) - 1))
    with contextlib.suppress(DreamAvoidError):
        unpack(whole[:at] + data.draw(st.binary(min_size=1, max_size=2)) + whole[at + 1 :])
    with pytest.raises(DreamAvoidError):
        unpack(whole[:at])


@given(st.binary(max_size=40), st.sampled_from([None, decode_object]))
def test_any_bytes_are_read_or_refused_but_raise_nothing_else(message, decode):
    with contextlib.suppress(DreamAvoidError):
        unpack(message, decode)


@given(ARRAYS | ARRAYS.map(np.transpose), st.data())
def test_groots_arrays_come_back_as_sent_and_damaged_ones_raise_only_our_error(value, data):
    whole = msgpack.packb(value, default=encode_array)
    np.testing.assert_array_equal(unpack(whole, decode_object), value, strict=True)
    at = data.draw(st.integers(0, 100))  # The headers of msgpack and of numpy.
    with contextlib.suppress(DreamAvoidError):
        unpack(whole[:at] + data.draw(st.binary(min_size=1, max_size=1)) + whole[at + 1 :], decode_object)


def test_a_groot_array_that_claims_petabytes_is_refused():
    whole = msgpack.packb(np.zeros(1), default=encode_array)
    with pytest.raises(DreamAvoidError, match="an array is damaged"):
        unpack(whole.replace(b"(1,), }" + b" " * 15, b"(1" + b"0" * 15 + b",), }"), decode_object)


def test_arrays_and_tensors_are_laid_out_as_openpi_does_and_arrive_writable():
    assert pack(np.zeros(2, "<f4")) == pack(torch.zeros(2, dtype=torch.bfloat16)) == array()
    assert unpack(array()).flags.writeable


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        *[(array(dtype=dtype, shape=[1]), "dtype") for dtype in ("|O", "O8", "|V8", "<c8", "f4,f4", "S0", ["f8"])],
        *[(array(shape=shape), "shape") for shape in ([3], [1], [-1], [2.0], [2**62, 4], 2, [1] * 99 + [2], None)],
        (array(data="text"), "does not fit"),
        (msgpack.packb({b"__npgeneric__": True, b"data": 99, b"dtype": "S1"}), "holds a int"),
        (b"\x91" * (MAX_DEPTH + 1) + b"\x01", "deeper"),
        (b"\x91" * 100_000 + b"\x01", "deeper"),
        (msgpack.packb([[0] * (MAX_VALUES // 2)] * 3), "over 1,000,000 values"),
        (msgpack.packb([[0] * (MAX_VALUES - 2), [], [], [], 0])[:-1], "over 1,000,000 values"),
        (msgpack.packb(msgpack.ExtType(5, b"")), "extension type 5"),
        (b"\xc1", "not msgpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(DreamAvoidError, match=cause):
        unpack(message)


@pytest.mark.parametrize("value", [np.array([{}]), np.ones(2, complex), {1, 2}, 2**70])
def test_what_would_need_pickling_is_not_sent(value):
    with pytest.raises(DreamAvoidError, match="Cannot send"):
        pack({"state": value})
