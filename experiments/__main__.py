"""`python -m krasulina_experiments` is `krasulina`."""

from .cli import main

raise SystemExit(main())
