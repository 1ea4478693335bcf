"""experiment=search on false bounds and on true ones. The command of each refutation is run again."""

import argparse
import contextlib
import io
import shlex
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from krasulina_experiments import run

from .conjectures import FALSE, TRUE

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"


class Entry(NamedTuple):
    """A claim of the battery: whether it is true, and the config folder and keys that select it."""

    is_true: bool
    config_dir: Path
    keys: str


def battery() -> dict[str, Entry]:
    """The claims of conjectures.py and the theorems of examples/, by id."""
    entries = {}
    for claim in (*FALSE, *TRUE):
        algorithm = claim.algorithms[0] if claim.algorithms else "krasulina"
        keys = f"claim=conjecture claim.name={claim.id} algorithm={algorithm}"
        entries[claim.id] = Entry(claim in TRUE, HERE, keys)
    return entries | {
        "zhang_balzano": Entry(False, EXAMPLES, "claim=zhang_balzano algorithm=grouse"),
        "zhang_balzano_isotropic": Entry(True, EXAMPLES, "claim=zhang_balzano_isotropic algorithm=grouse"),
        "huang_niles_weed_ward": Entry(True, EXAMPLES, "claim=huang_niles_weed_ward algorithm=oja"),
        "oja_tail": Entry(True, EXAMPLES, "claim=oja_tail algorithm=oja schedule=falling"),
    }


def verdict_of(entry: Entry, seed: int) -> str:
    """The search's verdict with its evidence, such as `holds (empirical)`."""
    with TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        keys = [*entry.keys.split(), f"seed={seed}", f"hydra.run.dir={folder}/search"]
        (claim,) = run("search", keys, config_dir=entry.config_dir).summary["claims"]
        if claim["verdict"] == "violated":
            command = claim["numbers"]["command"]
            if not refutes(command, entry.config_dir, f"{folder}/again"):
                return "violated (but not by its command)"
    return f"{claim['verdict']} ({claim['evidence']})"


def refutes(command: str, config_dir: Path, run_dir: str) -> bool:
    """Whether the command that the search printed gives `violated` when it is run by itself."""
    # The keys follow `krasulina --config-dir FOLDER`.
    keys = shlex.split(command)[3:]
    summary = run("trajectories", [*keys, f"hydra.run.dir={run_dir}"], config_dir=config_dir).summary
    return bool(summary["claims"][0]["verdict"] == "violated")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLAIM", help="by default all")
    parser.add_argument("--seeds", type=int, default=1, help="run seeds 0 up to this, less 1")
    arguments = parser.parse_args()
    print("| claim | is | verdicts | seconds each |\n|---|---|---|---|")
    entries = battery()
    for name in arguments.names or entries:
        entry = entries[name]
        started = time.perf_counter()
        counts = Counter(verdict_of(entry, seed) for seed in range(arguments.seeds))
        seconds = (time.perf_counter() - started) / arguments.seeds
        truth = "true" if entry.is_true else "false"
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        print(f"| `{name}` | {truth} | {verdicts} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
