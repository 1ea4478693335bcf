"""One short module for each experiment."""
