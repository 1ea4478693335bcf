"""Lets `python -m krasulina_experiments` do the same as the `krasulina` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
