"""How much data and training each stage gets. One set of defaults serves every task."""

from dataclasses import dataclass, fields, replace

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.proposer.defaults import Proposal
from dreamavoid_gym.seeds import EPISODES_PER_PURPOSE


@dataclass(frozen=True)
class Recipe:
    demonstrations: int = 100
    """Successful episodes from the environment's script, or from the policy if it has none."""
    rollouts: int = 1000
    """Episodes of da-vanilla, for boundary learning."""
    explorations: int = 4000
    """Episodes that run random, widened candidates through the critical window."""
    validations: int = 200
    """Episodes for each of four runs that decide how widely dreamavoid searches."""
    candidates: int | None = None
    """Chunks drawn from the policy at an intervention; by default the benchmark's number, or 8."""
    noise_level: float | None = None
    """The SDE's noise level; by default the benchmark's, or 0.3."""
    horizon: int | None = None
    """Actions in a chunk of the small policy; by default the benchmark's number, or 24."""
    replan: int | None = None
    """Actions run from each chunk, where the policy does not say; by default, all."""
    encoder: str = "auto"
    """small, a DINOv2 name or folder, or auto: DINOv2-B if any image is over 128 pixels, else small."""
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
    perception_steps: int = 8000
    """Gradient steps for the dreamavoid evaluator's perception."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, int | float) and not value > 0:
                raise DreamAvoidError(f"{field.name} must be positive, not {value}.")
        if max(self.demonstrations, self.rollouts, self.explorations, self.validations) > EPISODES_PER_PURPOSE:
            raise DreamAvoidError(f"Training records at most {EPISODES_PER_PURPOSE:,} episodes of each kind.")

    def proposal(self, default: Proposal) -> Proposal:
        return replace(default, **{name: getattr(self, name) or value for name, value in vars(default).items()})
