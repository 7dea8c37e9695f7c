"""The proposer's numbers for each benchmark, from the paper's Table 5."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Proposal:
    noise_level: float = 0.3
    candidates: int = 8
    horizon: int = 24  # Of a policy that is trained here; any other has its own.


PAPER_PROPOSALS = {
    "piperx/cup": Proposal(0.1, 8, 50),
    "piperx/charger": Proposal(0.05, 8, 50),
    "piperx/cap": Proposal(0.08, 8, 50),
    "piperx/screw": Proposal(0.05, 8, 50),
    "libero/object": Proposal(0.3, 4, 10),
    "libero/goal": Proposal(0.3, 4, 10),
    "libero/spatial": Proposal(0.5, 4, 10),
    "libero/10": Proposal(0.5, 4, 10),
    "simplerenv": Proposal(0.3, 4, 16),
}
