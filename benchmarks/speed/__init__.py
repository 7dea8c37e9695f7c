"""Speed, as ratios whose two sides are timed in the same run."""
