"""Saved verdicts, summed up and put into words. The terminal, the figures and the report all use these."""
