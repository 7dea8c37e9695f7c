"""What is known about one recording besides what the robot stored, and who said so."""

from dataclasses import dataclass

import numpy as np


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

    def flaw(self, length: int) -> str | None:
        """Say why these cannot be the times of an episode of `length` frames."""
        reached = np.isfinite(self.contacts)
        onsets, contacts = self.onsets[reached], self.contacts[reached]
        if (onsets > contacts).any():
            return "an onset comes after its contact"
        if (contacts > length).any():
            return f"frame {contacts.max():.0f} lies beyond the episode's {length} frames"
        return "a stage's contact comes before that of an earlier stage" if (np.diff(contacts) < 0).any() else None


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
