"""`python -m dreamavoid_gym.dreams.dreamdojo`, run from a DreamDojo checkout in its own environment."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import tyro

from dreamavoid_gym.dreams.dreamdojo.layout import Layout
from dreamavoid_gym.dreams.dreamdojo.models import load_student, load_teacher
from dreamavoid_gym.dreams.dreamdojo.server import DreamServer
from dreamavoid_gym.errors import DreamAvoidError


@dataclass(kw_only=True)
class ServeDreams:
    """Serve a post-trained DreamDojo to --world-model dreamdojo://HOST:PORT."""

    dataset: Path
    """The export that it was post-trained on, which says how actions and cameras are laid out."""
    experiment: str
    """DreamDojo's name for the model's configuration."""
    checkpoint: str
    """Its weights."""
    model: Literal["teacher", "student"] = "teacher"
    """The bidirectional model with 35 steps, or its distilled student with 4."""
    embeddings: str = "datasets/cr1_empty_string_text_embeddings.pt"
    """The student's text embedding."""
    host: str = "127.0.0.1"
    """Any but a loopback address needs the environment variable DREAMAVOID_TOKEN."""
    port: int = 8020
    """0 picks a free one."""

    def run(self) -> None:
        layout = Layout.load(self.dataset)
        load, text = (load_teacher, layout.prompt) if self.model == "teacher" else (load_student, self.embeddings)
        with DreamServer(partial(load, self.experiment, self.checkpoint, text), layout, self.host, self.port) as server:
            print(f"Serving DreamDojo's {self.model} at {server.url}", file=sys.stderr, flush=True)
            server.thread.join()


if __name__ == "__main__":
    try:
        tyro.cli(ServeDreams, prog="python -m dreamavoid_gym.dreams.dreamdojo").run()
    except DreamAvoidError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
