"""What is known about one recording besides what the robot stored, and who said so."""

from dataclasses import dataclass

import numpy as np

LEAD_SECONDS = 0.75  # From an onset to its contact. Under the window's second, since contacts are found a little off.


@dataclass(frozen=True)
class Times:
    """Each stage's onset and contact, in frames; infinity for a stage that was not reached."""

    onsets: np.ndarray
    contacts: np.ndarray
    source: str

    @classmethod
    def before(cls, contacts: np.ndarray, lead: float, source: str) -> "Times":
        """Return the times whose onsets lie `lead` frames before these contacts."""
        return cls(np.maximum(np.round(contacts - lead), 0), np.round(contacts), source)


@dataclass(frozen=True)
class Labels:
    success: bool
    onsets: np.ndarray  # (stages,), in frames; infinity for a stage that was not reached.
    contacts: np.ndarray  # (stages,), likewise.
    progress: np.ndarray  # (length + 1,), from 0 to 1.
    failed: np.ndarray  # (length + 1,), true from an irreversible failure on.
    success_source: str
    onset_source: str  # Of the contacts too.
    progress_source: str  # Of `failed` too.
