"""What `dreamavoid collect` is asked to record."""

from dataclasses import dataclass

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import PRESETS, check_name
from dreamavoid_gym.seeds import EPISODES_PER_PURPOSE


@dataclass(frozen=True)
class Order:
    demonstrations: int = 0
    """Successful episodes from the environment's script, or from the policy if it has none. Failed tries are kept."""
    rollouts: int = 0
    """Episodes of the policy under --method, successes and failures alike."""
    explorations: int = 0
    """Episodes of the policy in which half its chunks are replaced by random wider ones."""
    method: str = "base"
    """What plays the rollouts; base is the policy alone."""
    stride: int = 1
    """Images are kept every this many steps, and at the policy's decisions. Export needs 1."""
    simulator_state: bool = True
    """Keep info's geometry, contacts and progress. Without, only what a robot records."""
    seed: int = 0
    """The training seed, from 0 to 199. Its episodes never meet a test seed."""

    def __post_init__(self) -> None:
        counts = self.demonstrations, self.rollouts, self.explorations
        if not (any(counts) and all(0 <= count <= EPISODES_PER_PURPOSE for count in counts)):
            raise DreamAvoidError(
                f"Ask for 1 to {EPISODES_PER_PURPOSE:,} --demonstrations, --rollouts or --explorations."
            )
        if self.stride < 1:
            raise DreamAvoidError(f"--stride must be at least 1, not {self.stride}.")
        check_name("method", self.method, PRESETS)
