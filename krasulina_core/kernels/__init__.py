"""The compiled code that draws samples and takes steps."""
