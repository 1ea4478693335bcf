"""Covariances, the laws that have them, and starting iterates."""
