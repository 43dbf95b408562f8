"""Speed, measured as ratios to references that are timed in the same run."""
