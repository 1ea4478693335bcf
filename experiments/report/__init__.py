"""One HTML page over saved runs."""
