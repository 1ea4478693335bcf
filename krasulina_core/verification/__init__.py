"""The shapes that a claim can have, and the statistics by which each is judged."""
