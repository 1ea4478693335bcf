"""From simulated trials to verdicts."""
