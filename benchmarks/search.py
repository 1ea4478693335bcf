"""experiment=search on false bounds and on true ones. The command of each refutation is run again."""

import argparse
import contextlib
import io
import shlex
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from krasulina_experiments import run

from .conjectures import FALSE, TRUE

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
# By name: whether it is true, its folder and its keys.
BATTERY = {
    **{
        claim.id: (
            claim in TRUE,
            HERE,
            f"claim=conjecture claim.name={claim.id} algorithm={[*claim.algorithms, 'krasulina'][0]}",
        )
        for claim in (*FALSE, *TRUE)
    },
    "zhang_balzano": (False, EXAMPLES, "claim=zhang_balzano algorithm=grouse"),
    "zhang_balzano_isotropic": (True, EXAMPLES, "claim=zhang_balzano_isotropic algorithm=grouse"),
    "huang_niles_weed_ward": (True, EXAMPLES, "claim=huang_niles_weed_ward algorithm=oja"),
    "oja_tail": (True, EXAMPLES, "claim=oja_tail algorithm=oja schedule=falling"),
}


def verdict_of(keys: list[str], config_dir: Path) -> tuple[str, str]:
    """The verdict and its evidence."""
    with TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        (claim,) = run("search", [*keys, f"hydra.run.dir={folder}/search"], config_dir=config_dir).summary[
            "claims"
        ]
        if claim["verdict"] == "violated":
            again = [*shlex.split(claim["numbers"]["command"])[3:], f"hydra.run.dir={folder}/again"]
            if (
                run("trajectories", again, config_dir=config_dir).summary["claims"][0]["verdict"]
                != "violated"
            ):
                return "violated", "but not by its command"
    return claim["verdict"], claim["evidence"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLAIM", help="by default all")
    parser.add_argument("--seeds", type=int, default=1, help="run seeds 0 up to this, less 1")
    arguments = parser.parse_args()
    print("| claim | is | verdicts | seconds each |\n|---|---|---|---|")
    for name in arguments.names or BATTERY:
        (true, folder, keys), started = BATTERY[name], time.perf_counter()
        found = Counter(
            verdict_of([*keys.split(), f"seed={seed}"], folder) for seed in range(arguments.seeds)
        )
        verdicts = ", ".join(
            f"{count} {verdict} ({evidence})" for (verdict, evidence), count in found.items()
        )
        seconds = (time.perf_counter() - started) / arguments.seeds
        print(f"| `{name}` | {str(true).lower()} | {verdicts} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
