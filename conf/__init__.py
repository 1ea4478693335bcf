"""The Hydra configuration: one group for each axis of an experiment."""
