"""Small recordings of known motions, and a loopback service that replies as it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.dataset import Recording


@dataclass(frozen=True, kw_only=True, eq=False)
class Motion(Recording):
    """Its states are its actions, and each image is as bright as twice its step."""

    rows: np.ndarray
    image_stride: int = 1

    @property
    def frame_steps(self):
        return np.arange(0, self.length, self.image_stride)

    def _states(self):
        return self.rows

    _actions = _states

    def _images(self, camera, steps):
        yield from (np.full((*self.cameras[camera], 3), 2 * step % 256, np.uint8) for step in steps)


def motion(index, arm, gripper=((0, 1),), length=90, **changes):
    """`arm` and `gripper` are (step, value) corners. Like a real joint, the arm sets off at once."""
    steps = np.arange(length)
    reach, opening = (np.interp(steps, *np.transpose(corners)) for corners in (arm, gripper))
    fields = {
        "path": Path(f"lab/episode_{index}.hdf5"),
        "name": f"lab-{index}",
        "fps": 30,
        "cameras": {"wrist": (12, 16), "top": (12, 16)},
        "instruction": "plug it in",
        "success": True,
    }
    rows = np.column_stack([reach, 0.5 * reach + index, opening])
    return Motion(index=index, length=length, state_dim=3, action_dim=3, rows=rows, **fields | changes)


def reaches(count=3, **changes):
    """Three seconds each: quickly most of the way, then slowly to the end."""
    return [motion(index, [(0, 0), (30, 0.7), (89, 1)], **changes) for index in range(count)]


def write_aloha(folder, count, length=60, outcomes=None):
    import h5py

    folder.mkdir(parents=True)
    for index in range(count):
        rows = np.linspace(0, 1 + index / 10, length)[:, None] * np.full(14, 0.1)
        with h5py.File(folder / f"episode_{index}.hdf5", "w") as file:
            file["action"] = file["observations/qpos"] = rows
            file["observations/images/top"] = np.full((length, 12, 16, 3), 10 * index, np.uint8)
            file.attrs.update({"success": outcomes[index]} if outcomes else {})
    return folder


HANG, HANG_UP = "hang", "hang up"


@dataclass
class Service:
    """Each reply is (status, body[, headers]), HANG or HANG_UP, or a function from the request's body to one."""

    replies: list = field(default_factory=list)  # The last one repeats.
    requests: list = field(default_factory=list)  # (path, headers, body)
    url: str = ""


@contextmanager
def serving():
    service, closing = Service(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            service.requests.append((self.path, self.headers, body))
            reply = service.replies.pop(0) if service.replies[1:] else service.replies[0]
            reply = reply(body) if callable(reply) else reply
            if reply == HANG:
                closing.wait(30)
            elif reply != HANG_UP:
                status, content, *headers = reply
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield service
        finally:
            closing.set()
            server.shutdown()


def gemini_says(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return 200, {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]}
