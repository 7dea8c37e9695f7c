"""openpi's wire format: msgpack, in which an array is a map of its bytes, dtype and shape. Nothing is pickled."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgpack
import numpy as np
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import to_numpy

OURS = "dreamavoid"  # The one key that we add to openpi's metadata, requests and replies.
MEBIBYTE = 2**20
MAX_MESSAGE_MIB = 64
MAX_DEPTH = 32
MAX_VALUES = 1_000_000  # Outside arrays, where one byte of a message can take a hundred in memory.

_DTYPE = re.compile(r"[<>|=]?[biufSU][1-9]\d{0,7}")
_SCALARS = {"b": bool, "i": int, "u": int, "f": float, "S": bytes, "U": str}


def pack(value: Any, keep_tuples: bool = False) -> bytes:
    """msgpack turns tuples into lists; `keep_tuples` marks them, which only `unpack` understands."""
    try:
        return msgpack.packb(value, default=_encode, strict_types=keep_tuples)
    except (TypeError, ValueError, OverflowError) as error:
        raise DreamAvoidError(f"Cannot send this message: {error}.") from None


def unpack(message: bytes, decode: Callable[[dict[Any, Any]], Any] | None = None) -> Any:
    """Read a message from a peer that may be broken. `decode` reads another protocol's arrays."""
    values = 0

    def counted(container: Any) -> Any:
        nonlocal values
        if (values := values + (len(container) or 1)) > MAX_VALUES:
            raise ValueError(f"it holds over {MAX_VALUES:,} values outside arrays")
        return container

    try:
        value = msgpack.unpackb(
            message,
            object_hook=lambda entries: (decode or _decode)(counted(entries)),
            list_hook=counted,
            ext_hook=_refuse_extension,
            max_array_len=MAX_VALUES,
            max_map_len=MAX_VALUES,
        )
        _check_depth(value)
    except msgpack.StackError:
        raise DreamAvoidError(f"Cannot read the message: it nests deeper than {MAX_DEPTH}.") from None
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise DreamAvoidError(f"Cannot read the message: {str(error) or 'it is not msgpack'}.") from None
    return value


def _encode(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return {b"__tuple__": list(value)}
    value = to_numpy(value) if isinstance(value, Tensor) else value
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"it holds a {type(value).__name__}, not only arrays, numbers, text, lists and dicts")
    if value.dtype.kind not in _SCALARS:
        raise TypeError(f"it holds an array of dtype {value.dtype}")
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    data = value.data if value.flags.c_contiguous and value.size else value.tobytes()
    return {b"__ndarray__": True, b"data": data, b"dtype": value.dtype.str, b"shape": list(value.shape)}


def _decode(entries: dict[Any, Any]) -> Any:
    if b"__tuple__" in entries:
        return tuple(entries[b"__tuple__"])
    if b"__ndarray__" not in entries and b"__npgeneric__" not in entries:
        return entries
    name, data, shape = entries.get(b"dtype"), entries.get(b"data"), entries.get(b"shape")
    if not (isinstance(name, str) and _DTYPE.fullmatch(name)):
        raise ValueError("an array's dtype must be boolean, integer, float or text")
    dtype = np.dtype(name)
    if b"__npgeneric__" in entries:
        if type(data) is not _SCALARS[dtype.kind]:
            raise ValueError(f"a {dtype} scalar holds a {type(data).__name__}")
        return dtype.type(data)
    if not (isinstance(shape, list) and len(shape) <= MAX_DEPTH and all(type(n) is int and n >= 0 for n in shape)):
        raise ValueError("an array's shape must be a short list of sizes")
    if not isinstance(data, bytes) or len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"a {dtype} array's data does not fit its shape {shape}")
    # A copy, because policies may write to their inputs, and torch takes only the machine's own byte order.
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def _refuse_extension(code: int, _: bytes) -> None:
    raise ValueError(f"it holds msgpack's extension type {code}")


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise msgpack.StackError
