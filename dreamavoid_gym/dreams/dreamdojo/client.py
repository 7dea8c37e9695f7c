"""A DreamDojo server as a `WorldModel`."""

import threading
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from dreamavoid_gym.dreams.clip import EVERY_FRAME, stride_for
from dreamavoid_gym.dreams.dreamdojo.layout import HEIGHT, MOST_PICTURES, WIDTH, Layout, from_pictures, to_pictures
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.progress import beat
from dreamavoid_gym.storage import Model
from dreamavoid_gym.transport.websocket_link import WebsocketLink
from dreamavoid_gym.transport.wire import OURS, pack

_REPLY_SECONDS = 600.0  # The teacher takes 35 steps for each candidate.


class _Link(WebsocketLink):
    def error(self, problem: str) -> DreamAvoidError:
        return DreamAvoidError(f"The DreamDojo server at {self.url} {problem}")


class DreamDojoWorld(Model):
    """A checkpoint stores its address, and it connects at the first dream."""

    def __init__(self, interface: Interface, url: str) -> None:
        super().__init__(interface, url=url)
        self._turn = threading.Lock()  # Wrappers may share a checkpoint.

    def dream(
        self, images: Sequence[np.ndarray], states: np.ndarray, chunks: np.ndarray, frames: Sequence[int] = EVERY_FRAME
    ) -> list[np.ndarray]:
        layout, interface, chunks = self.layout, self.interface, chunks[:, : self.interface.replan]
        order = [list(interface.cameras).index(name) for name in layout.cameras]
        sizes = [interface.cameras[name] for name in layout.cameras]
        # Training saw the action of one stride ago. The state has about reached it, if actions are its targets.
        before = np.broadcast_to(states, chunks[:, 0].shape) if interface.absolute_actions else chunks[:, 0]
        actions, batch, dreams = layout.actions(before, chunks, states), MOST_PICTURES // len(frames), []
        for rows in (slice(start, start + batch) for start in range(0, len(chunks), batch)):
            pictures = to_pictures([images[index] if len(states) == 1 else images[index][rows] for index in order])
            dreams.append(from_pictures(self._ask(pictures, actions[rows], np.array(frames)), sizes))
        return [np.concatenate([each[order.index(index)] for each in dreams]) for index in range(len(order))]

    @cached_property
    def layout(self) -> Layout:
        served = self._link.metadata.get(OURS, {}).get("policy")
        layout = Layout.of(served.get("dreamdojo") if isinstance(served, dict) else None, self.config["url"])
        ours = sorted(self.interface.cameras), self.interface.action_dim, stride_for(self.interface.replan)
        if (theirs := (sorted(layout.cameras), layout.action_dim, layout.stride)) != ours:
            raise MismatchError(
                f"{self.config['url']} was post-trained for cameras, action size and stride {theirs}, not {ours}."
            )
        return layout

    @cached_property
    def _link(self) -> _Link:
        url = self.config["url"]
        try:
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query, keep_blank_values=True))
            timeout = float(options.pop("timeout", _REPLY_SECONDS))
            if options or not (parts.hostname and parts.port):
                raise ValueError
        except ValueError:
            raise DreamAvoidError(f"Write dreamdojo://HOST:PORT, with ?timeout=SECONDS if needed, not {url}.") from None
        return _Link(f"ws://{parts.netloc}", timeout)

    def _ask(self, pictures: np.ndarray, actions: np.ndarray, frames: np.ndarray) -> np.ndarray:
        beat(long_wait=True)
        with self._turn:
            reply = self._link.ask(pack({"pictures": pictures, "actions": actions, "frames": frames}))
        dreams = reply.get("frames") if isinstance(reply, dict) else None
        shape = len(actions), len(frames), HEIGHT, WIDTH, 3
        if not (isinstance(dreams, np.ndarray) and dreams.dtype == np.uint8 and dreams.shape == shape):
            raise self._link.error(f"did not send uint8 frames of shape {shape}.")
        return dreams
