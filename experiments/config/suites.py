"""The lists of runs behind the make targets, from conf/suites.yaml."""

import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .catalogue import BUNDLED, read_yaml
from .overrides import key_of


@dataclass(frozen=True)
class Suite:
    """`runs` has the overrides of each run, by its folder; `caveats` says what a quick suite cannot show."""

    runs: dict[str, list[str]]
    caveats: list[str]
    config_dirs: dict[str, Path]  # of the runs that have one of their own


def read_suite(name: str, *, quick: bool, examples: bool = True) -> Suite:
    """Without `examples`, the runs that need that folder of the checkout are left out."""
    suites = read_yaml(BUNDLED / "suites.yaml")
    suite = Suite({}, [], {})
    for part in suites if name == "all" else [name]:
        if (config_dir := suites[part].get("config_dir")) and not examples:
            suite.caveats.append(
                f"The {part} suite was left out: it runs in a checkout, with no claim or rule of yours."
            )
            continue
        for run, keys in suites[part]["runs"].items():
            if quick and "quick" not in keys:
                continue
            overrides = [*keys["keys"].split(), *(keys["quick"].split() if quick else [])]
            folder = f"{part}/{run}" if name == "all" and run != part else run
            suite.runs[folder] = list({key_of(each): each for each in overrides}.values())
            if config_dir:
                suite.config_dirs[folder] = Path(config_dir)
        if quick:
            suite.caveats.append(f"Quick run: {suites[part]['quick_caveat']}")
    return suite


def quick_caveats(command: str) -> list[str]:
    """What a run of a quick suite cannot show. It is known by its keys, so the note follows it into any report."""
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
