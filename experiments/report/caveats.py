"""What a run of a quick suite cannot show."""

import shlex
from functools import cache

from ..config.catalogue import BUNDLED, read_yaml
from ..config.suites import read_suite


def quick_caveats(command: str) -> list[str]:
    """A run is known as quick by its keys, so the note follows it into any report."""
    keys = shlex.split(command)[1:]
    if keys[:1] == ["--config-dir"]:
        keys = keys[2:]
    return [caveat for own, caveat in _shortened_runs() if keys[: len(own)] == own]


@cache
def _shortened_runs() -> list[tuple[list[str], str]]:
    shortened = []
    for name in read_yaml(BUNDLED / "suites.yaml"):
        quick, full = read_suite(name, quick=True), read_suite(name, quick=False)
        for run, keys in quick.runs.items():
            if keys != full.runs[run]:
                shortened += [(keys, f"Suite {name}. {caveat}") for caveat in quick.caveats]
    return shortened
