"""`kill` and a closed terminal, which would end the process with no hold and no note of the trial under way."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def ending_as_ctrl_c() -> Iterator[None]:
    with ExitStack() as changed:
        for number in signal.Signals:
            # Windows has no SIGHUP, and nohup ignores it on purpose.
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                changed.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield
