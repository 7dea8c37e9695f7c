"""Progress and the chance of success from a Robometer evaluation server."""

import io
import json
import uuid
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

import numpy as np

from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.data.pictures import camera_order, nearest_frames, tile
from dreamavoid_gym.data.progress.curve import SCORES_FPS, Curve, checked_scores
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.patience import TRANSIENT_STATUSES, NoAnswerError, Patience
from dreamavoid_gym.vlms.prompt import MODEL_LABELLED

ROBOMETER = f"{MODEL_LABELLED} by Robometer"
_FRAMES = "sample_0_trajectory_frames"
_MOST_FRAMES = 128  # The server scores every prefix, all in one batch.
_SIDE = 640
_MOST_REPLY_BYTES = 4_000_000


class Robometer:
    """It uses no proxy and follows no redirect, so frames go to the named address alone."""

    def __init__(self, url: str, patience: Patience) -> None:
        try:
            self._url = urlsplit(url)
            self._port = self._url.port
            if self._url.scheme not in ("http", "https") or not self._url.hostname or "@" in url or "?" in url:
                raise ValueError
        except ValueError:
            raise DreamAvoidError("Write robometer:http://HOST:PORT, with no password or query in it.") from None
        self._patience = patience

    def __call__(self, recording: Recording) -> Curve:
        """Score the main camera at 3 frames a second, and at the last."""
        count = min(int(np.ceil(recording.length / recording.fps * SCORES_FPS)) + 1, _MOST_FRAMES)
        steps = np.unique(nearest_frames(recording, np.linspace(0, recording.length - 1, count)))
        camera = camera_order(recording.cameras)[0]
        side = min(max(recording.cameras[camera]), _SIDE)
        clips = (clip[camera] for _, clip in recording.stream(steps, [camera]))
        frames = np.stack([tile({camera: image}, side) for clip in clips for image in clip])
        form = _form(frames, recording.instruction, recording.name)
        progress, chances = self._patience.retried(lambda: _scores(self._post(*form), len(steps)))
        return Curve.through(steps, progress, chances, recording.length, ROBOMETER)

    def _post(self, content_type: str, body: bytes) -> bytes:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        path, name = f"{self._url.path.rstrip('/')}/evaluate_batch_npy", f"Robometer at {self._url.netloc}"
        try:
            with closing(kind(str(self._url.hostname), self._port, timeout=self._patience.timeout)) as connection:
                connection.request("POST", path, body, {"Content-Type": content_type})
                reply = connection.getresponse()
                content = reply.read(_MOST_REPLY_BYTES)
        except (OSError, HTTPException) as error:
            raise NoAnswerError(f"{name} gave no reply ({error!r}).") from None
        problem = f"{name} answered {reply.status}: {content[:200].decode(errors='replace')!r}."
        if reply.status in TRANSIENT_STATUSES:
            raise NoAnswerError(problem, reply.getheader("Retry-After"))
        if reply.status != 200:
            raise DreamAvoidError(f"{problem} Is that the address of its eval_server.py?")
        return content


def check_scorable(recording: Recording) -> None:
    if not (recording.cameras and recording.instruction):
        lacking = "instruction; give --instruction" if recording.cameras else "camera"
        raise DreamAvoidError(f"{recording.where}: Robometer compares video with a task, but this has no {lacking}.")


def _form(frames: np.ndarray, task: str, name: str) -> tuple[str, bytes]:
    """Return the content type and body of a multipart request."""
    trajectory = {
        "frames": {"__numpy_file__": _FRAMES},
        "frames_shape": frames.shape,
        "task": task,
        "id": name,
        "metadata": {"subsequence_length": len(frames)},
    }
    array, boundary = io.BytesIO(), uuid.uuid4().hex
    np.save(array, frames)
    parts = {
        'name="sample_0"': json.dumps({"sample_type": "progress", "trajectory": trajectory}).encode(),
        'name="use_frame_steps"': b"true",
        f'name="{_FRAMES}"; filename="{_FRAMES}.npy"\r\nContent-Type: application/octet-stream': array.getvalue(),
    }
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
        for head, content in parts.items()
    )
    return f"multipart/form-data; boundary={boundary}", body + f"--{boundary}--\r\n".encode()


def _scores(content: bytes, count: int) -> tuple[np.ndarray, np.ndarray | None]:
    try:
        reply = json.loads(content)
        progress = checked_scores(reply["outputs_progress"]["progress_pred"][0], count)
        head = reply.get("outputs_success")  # A model may have no success head.
        return progress, checked_scores(head["success_probs"][0], count) if head else None
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise NoAnswerError(f"Robometer's reply is {f'malformed ({error!r:.200})' if content else 'empty'}.") from None
