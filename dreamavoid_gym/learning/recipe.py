"""How much data and training each stage gets. One set of defaults serves every task."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from dreamavoid_gym.dreams.sizes import VIDEO_SIZES
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import check_name, preset
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.seeds import EPISODES_PER_PURPOSE

RIVALS = ("da-abl", "gpc-rank", "no-dream", "fine-tuned")
VIDEO_OPTIONS = ("video_size", "codec_steps", "teacher_steps", "student_steps", "bfloat16")
_DREAM_OPTIONS = ("world_model", "video_episodes", *VIDEO_OPTIONS)


@dataclass(frozen=True)
class Recipe:
    demonstrations: int = 100
    """Successful episodes from the environment's script, or from the policy if it has none."""
    rollouts: int = 100
    """Episodes of da-vanilla, with which boundary learning starts."""
    explorations: int = 1900
    """Episodes of the best model so far, over all rounds, in which half its choices are replaced at random."""
    validations: int = 100
    """Seeds on which each round's model and the settings are chosen."""
    candidates: int | None = None
    """Chunks drawn from the policy at an intervention; by default the benchmark's number, or 8."""
    noise_level: float | None = None
    """The SDE's noise level; by default the benchmark's, or 0.3."""
    horizon: int | None = None
    """Actions in a chunk of the small policy; by default the benchmark's number, or 24."""
    replan: int | None = None
    """Actions run from each chunk, where the policy does not say; by default all, or 0.8 s with --data."""
    encoder: str = "auto"
    """small, a DINOv2 name or folder, or auto: DINOv2-B if any image is over 128 pixels, else small
    (with --data, DINOv2-S)."""
    trigger_frames: int = 3
    """Frames (K) that the trigger pools."""
    trigger_stride: int | None = None
    """Steps between them. The default, the replanning interval, needs no frames besides the policy's."""
    onset_seconds: float = 1.0
    """How long before contact a critical phase starts; never less than one replanning interval."""
    dream_frames: int = 4
    """Frames in a dream of the paper's evaluator."""
    policy_steps: int = 12000
    """Gradient steps for the small policy."""
    encoder_steps: int = 1000
    """Gradient steps for the small encoder."""
    trigger_steps: int = 2000
    """Gradient steps for the trigger."""
    evaluator_steps: int = 3000
    """Gradient steps for each world model and each value model."""
    perception_steps: int = 9000
    """Gradient steps for the dreamavoid evaluator's perception, over all rounds."""
    rounds: int = 3
    """Rounds of boundary learning. Each ends with about three times the episodes of the one before."""
    siblings: int = 2
    """Other chunks tried from each state near a contact, where the environment can save and restore."""
    simulator_state: bool = True
    """Learn from info's geometry, contacts and progress, and from siblings. Without, only from what a robot records."""
    rivals: str = "da-abl,gpc-rank"
    """What else to learn, joined by commas: da-abl, gpc-rank, no-dream and, for the small policy, fine-tuned."""
    verdicts: int = 100
    """The most fresh seeds on which the result meets base. It stops once the answer is clear."""
    world_model: str = "latent"
    """latent, video or dreamdojo://HOST:PORT. The last two add a checkpoint to the folder, from the same episodes."""
    video_size: str = "small"
    """small trains on a CPU; medium and large are for GPUs."""
    codec_steps: int = 16000
    """Gradient steps for the video model's autoencoder."""
    teacher_steps: int = 2000
    """Gradient steps for its teacher on the demonstrations, and again on all episodes."""
    student_steps: int = 300
    """Gradient steps for its student's warm-up. Distribution matching gets a fifth as many."""
    bfloat16: bool = False
    """Train teacher and student in bfloat16: faster where the processor has it, and far slower elsewhere."""
    video_episodes: int | None = None
    """The most episodes whose decisions are dreamed in video to teach the evaluators; by default, all."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            may_be_zero = field.name in ("siblings", "simulator_state", "bfloat16")
            if isinstance(value, int | float) and not (value > 0 or (may_be_zero and value == 0)):
                raise DreamAvoidError(f"{field.name} must be positive, not {value}.")
        if (
            max(self.demonstrations, self.rollouts, self.explorations, self.validations + self.verdicts)
            > EPISODES_PER_PURPOSE
        ):
            raise DreamAvoidError(f"Training records at most {EPISODES_PER_PURPOSE:,} episodes of each kind.")
        self.rival_names()
        check_name("video size", self.video_size, VIDEO_SIZES)
        if not self.world_model.startswith("dreamdojo://"):
            check_name("world model", self.world_model, ("latent", "video", "dreamdojo://HOST:PORT"))

    def latent_options(self) -> dict[str, Any]:
        """Return what a folder's episodes and first checkpoint depend on."""
        return {name: value for name, value in asdict(self).items() if name not in _DREAM_OPTIONS}

    def rival_names(self) -> list[str]:
        names = filter(None, map(str.strip, self.rivals.split(",")))
        return [check_name("rival", name, RIVALS) for name in dict.fromkeys(names)]

    def check_rivals(self, methods: Iterable[str]) -> None:
        """Refuse, before training, a method whose model it would not make."""
        needed = {model for name in methods for model in (preset(name).selector, preset(name).policy)}
        if lacking := [name for name in RIVALS if name in needed and name not in self.rival_names()]:
            raise DreamAvoidError(f"Those methods need --rivals {','.join(self.rival_names() + lacking)}.")

    def round_totals(self) -> list[int]:
        """Return how many episodes there are after each round: 200, 700 and 2,000 by default."""
        total = self.rollouts + self.explorations
        earlier = (round(float(f"{total * 3.0**-back:.1g}")) for back in range(1, min(self.rounds, 20)))
        return sorted({total, *(max(each, self.rollouts) for each in earlier)})

    def proposal(self, default: Proposal) -> Proposal:
        return replace(default, **{name: getattr(self, name) or value for name, value in vars(default).items()})
