"""The `device` and `dtype` options of a SPEC."""

import torch

from dreamavoid_gym.errors import DreamAvoidError

_DTYPES = {"bfloat16": torch.bfloat16, "float32": torch.float32}


def dtype_named(name: str) -> torch.dtype:
    if name not in _DTYPES:
        raise DreamAvoidError(f"Unknown dtype {name!r}; choose {' or '.join(_DTYPES)}.")
    return _DTYPES[name]


def device_named(name: str | None) -> torch.device:
    """Without a name, a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        raise DreamAvoidError(f"Unknown device {name!r}; choose cpu, cuda or cuda:N.") from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DreamAvoidError(f"There is no device {name}: PyTorch sees {torch.cuda.device_count()} GPUs.")
    return device
