"""What experiment=search does with the problems that it finds: state them, run them, and say what they covered."""
