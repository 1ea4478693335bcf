"""Moving trials through time."""
