"""Learning from recordings alone, with no simulator and no policy."""
