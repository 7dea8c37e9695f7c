"""The files that make a checkpoint what it is: those that a run records the digest of, and sends to a cluster."""

from pathlib import Path

DECODER_FOLDER = "decoder"  # It changes no decision, so a run outlives its arrival.


def checkpoint_files(folder: Path) -> list[Path]:
    files = [path for path in sorted(folder.rglob("*")) if path.suffix in (".json", ".safetensors")]
    return [path for path in files if path.parent != folder / DECODER_FOLDER]
