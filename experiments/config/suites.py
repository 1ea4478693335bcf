"""The lists of runs behind the make targets, from conf/suites.yaml.

In that file each run of a suite has its `keys`. A run that also has `quick` is made by the quick suite too, with
those keys added. A suite's `quick_caveat` says what is lost by that.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .known_keys import BUNDLED, read_yaml
from .overrides import key_of


@dataclass(frozen=True)
class Suite:
    """The runs that `--suite NAME` makes. Each is known by the name of its subfolder."""

    # The overrides of each run.
    runs: dict[str, list[str]] = field(default_factory=dict)
    # What the suite as a whole cannot show, to be printed at its end.
    caveats: list[str] = field(default_factory=list)
    # The --config-dir of each run that needs one.
    config_dirs: dict[str, Path] = field(default_factory=dict)
    # The caveats of each run that a quick suite has shortened, to be saved with that run.
    run_caveats: dict[str, list[str]] = field(default_factory=dict)


def read_suite(name: str, *, quick: bool, examples: bool = True) -> Suite:
    """One suite of the file, or with the name `all` every one in turn.

    Without `examples`, a suite that needs that folder of the checkout is left out.
    """
    definitions = read_yaml(BUNDLED / "suites.yaml")
    parts = list(definitions) if name == "all" else [name]
    suite = Suite()
    for part in parts:
        definition = definitions[part]
        if definition.get("config_dir") and not examples:
            suite.caveats.append(
                f"The {part} suite was left out: it runs in a checkout, with no claim or rule of yours."
            )
        else:
            _add_runs(suite, part, definition, quick=quick, in_subfolder=name == "all")
    return suite


def _add_runs(
    suite: Suite, part: str, definition: Mapping[str, Any], *, quick: bool, in_subfolder: bool
) -> None:
    """Add the runs of `part`, which is one suite of the file, with their caveats."""
    quick_caveat = f"Quick run: {definition['quick_caveat']}"
    if quick:
        suite.caveats.append(quick_caveat)

    for run_name, run in definition["runs"].items():
        if quick and "quick" not in run:
            continue
        # A run that has the name of its suite needs no second folder of that name.
        folder = f"{part}/{run_name}" if in_subfolder and run_name != part else run_name
        full = _overrides(run["keys"])
        suite.runs[folder] = _overrides(f"{run['keys']} {run['quick']}") if quick else full
        if suite.runs[folder] != full:
            suite.run_caveats[folder] = [f"Suite {part}. {quick_caveat}"]
        if definition.get("config_dir"):
            suite.config_dirs[folder] = Path(definition["config_dir"])


def _overrides(line: str) -> list[str]:
    """The overrides in a line. A key that is given twice keeps its first place and its last value."""
    by_key = {key_of(override): override for override in line.split()}
    return list(by_key.values())
