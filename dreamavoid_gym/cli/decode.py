"""`dreamavoid decode`."""

from dataclasses import dataclass
from pathlib import Path

import tyro


@dataclass(kw_only=True)
class Decode:
    """Add a decoder to a checkpoint, so that reports show its latent dreams. No decision changes."""

    folder: tyro.conf.Positional[Path]
    """The --out of `dreamavoid train`, or a checkpoint."""
    data: tuple[str, ...] = ()
    """Recordings to learn from; by default, those that it was trained on."""
    steps: int = 8000
    """Gradient steps."""

    def run(self) -> None:
        from dreamavoid_gym.learning.video.decoding import add_decoder

        print(add_decoder(self.folder, self.data, self.steps))
