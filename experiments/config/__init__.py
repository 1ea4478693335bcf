"""From command-line words to checked settings and problems."""
