"""The built-in results, each in one module with its hypotheses, bound, schedule and horizon; and predictions."""
