"""Speeds, as ratios measured in one run. docs/performance.md holds the current tables."""
