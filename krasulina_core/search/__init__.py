"""The search for a problem that meets the hypotheses of a claim about whole runs, and breaks it."""
