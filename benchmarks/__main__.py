"""Print the tables of docs/performance.md and docs/estimator.md. Run it on an idle machine."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

from krasulina_experiments.store.provenance import hardware

PARTS = ("kernels", "profile", "rules", "laws", "scaling", "estimator")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"{unknown.pop()} is not one of {', '.join(PARTS)}")

print(", ".join(f"{name} {value}" for name, value in hardware().items()))
for part in parts:
    module = import_module(f".{part}", __package__)
    print(f"\n{module.__doc__}\n", flush=True)
    with threadpool_limits(1):
        module.main()
