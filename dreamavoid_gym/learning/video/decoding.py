"""`dreamavoid decode`: a decoder for a finished checkpoint's latent dreams. Its other files stay as they are."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss
from tqdm import tqdm

from dreamavoid_gym.checkpoint import Checkpoint
from dreamavoid_gym.data.dataset import Dataset, open_dataset
from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.evaluation.checkpoint_files import DECODER_FOLDER
from dreamavoid_gym.evaluation.record import read_record
from dreamavoid_gym.evaluator.decoder import Decoder
from dreamavoid_gym.evaluator.survival import SurvivalEvaluator
from dreamavoid_gym.files import sole_writer, whole
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.video.material import spread
from dreamavoid_gym.learning.video.pictures import PICTURE_BATCH, picture_loss
from dreamavoid_gym.networks import ViewsCNN
from dreamavoid_gym.storage import write_models

_JITTER = 0.05  # Dreamed features are never quite those of a real frame.
_MOST_FRAMES = 40_000


def add_decoder(folder: Path, data: Sequence[str], steps: int) -> Path:
    if steps < 1:
        raise DreamAvoidError(f"--steps must be at least 1, not {steps}.")
    checkpoint = Checkpoint.load(folder / "checkpoint" if (folder / "checkpoint").is_dir() else folder)
    out = checkpoint.folder / DECODER_FOLDER
    if out.exists():
        raise DreamAvoidError(f"{checkpoint.folder} has a decoder. Delete {out} to learn another.")
    dataset, cameras = _recordings(checkpoint, data)
    scratch = checkpoint.folder.with_name(f".{checkpoint.folder.name}-decoding")
    with sole_writer(scratch), torch.random.fork_rng(devices=[]):
        decoder = _train(Trainer(scratch, 0, f"decoder-{steps}-{len(dataset)}"), checkpoint, dataset, cameras, steps)
        decoder.painter.half(), decoder.mover.half()  # Half the file, and the same pictures.
        with whole(scratch / DECODER_FOLDER) as draft:
            write_models(draft, {"decoder": decoder})
        (scratch / DECODER_FOLDER).replace(out)
    shutil.rmtree(scratch)
    return out


def _recordings(checkpoint: Checkpoint, data: Sequence[str]) -> tuple[Dataset, list[str]]:
    """Return the dataset, and its names for the checkpoint's cameras."""
    home, interface = checkpoint.folder.parent, checkpoint.interface
    flags = read_record(home / "training.json").get("data", {})
    own = [home / kind for kind in ("demonstrations", "rollouts", "exploration") if any((home / kind).glob("*.npz"))]
    if not (sources := data or checkpoint.trained_for.get("data") or own):
        raise DreamAvoidError(
            f"{checkpoint.folder} has no episodes beside it. Give --data; `dreamavoid collect` records some."
        )
    recorded = {live: name for name, live in Recordings(cameras=flags.get("cameras", "")).live_names().items()}
    cameras = [recorded.get(name, name) for name in interface.cameras]
    swap = flags.get("swap_colours", False)
    # Only steps count here, so any frame rate will do.
    dataset = open_dataset(*sources, fps=flags.get("fps", 30), cameras=cameras, swap_colours=swap)
    theirs = [list(dataset.cameras.get(name, ())) for name in cameras], dataset.state_dim
    if theirs != (ours := (list(interface.cameras.values()), interface.state_dim)):
        raise MismatchError(f"The checkpoint has the sizes {ours} for {cameras} and the state, but the data {theirs}.")
    return dataset, cameras


def _train(trainer: Trainer, checkpoint: Checkpoint, dataset: Dataset, cameras: list[str], steps: int) -> Decoder:
    views, features, geometry, pairs = _read(checkpoint, dataset, cameras)
    trainer.reseed()
    decoder = Decoder(checkpoint.interface, features.shape[1], geometry.shape[1])
    decoder.features.fit(features)
    features = decoder.features(features)

    def paint_loss() -> Tensor:
        rows = draw(len(views), PICTURE_BATCH)
        codes = decoder.codes(features[rows] + _JITTER * torch.randn_like(features[rows]))
        return picture_loss(decoder.painter(codes), views[rows])

    def move_loss() -> Tensor:
        now, later = pairs[draw(len(pairs), 256)].T
        return smooth_l1_loss(decoder.move(features[now], geometry[now], geometry[later]), features[later], beta=0.1)

    trainer.fit("painter", decoder.painter, paint_loss, steps, rate=4e-3)
    trainer.fit("mover", decoder.mover, move_loss, math.ceil(steps / 2), rate=3e-3)
    return decoder


@torch.no_grad()
def _read(checkpoint: Checkpoint, dataset: Dataset, cameras: list[str]) -> list[Tensor]:
    """Return each frame's views, features and perceived geometry, and the pairs of rows within one chunk's reach."""
    eyes, replan, columns, rows = checkpoint.evaluators.get("dreamavoid"), checkpoint.interface.replan, [], 0
    usual = np.mean([len(recording.frame_steps) for recording in spread(dataset, 100)])
    for recording in tqdm(spread(dataset, math.ceil(_MOST_FRAMES / usual)), "reading", unit="episode"):
        steps = recording.frame_steps
        clips = list(recording.frames(steps, cameras).values())
        views, features = ViewsCNN.prepare(clips), checkpoint.encoder(clips)
        geometry = features[:, :0]
        if isinstance(eyes, SurvivalEvaluator):
            read, states = features[:, : eyes.config["feature_size"]], torch.tensor(recording.states()[steps])
            geometry = eyes.perception(views, read, states)
        gaps = steps - steps[:, None]
        columns.append((views, features, geometry, torch.tensor(rows + np.argwhere((gaps >= 0) & (gaps <= replan)))))
        rows += len(steps)
    return [torch.cat(column) for column in zip(*columns, strict=True)]
