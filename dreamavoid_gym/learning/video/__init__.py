"""Learning to dream in pixels."""
