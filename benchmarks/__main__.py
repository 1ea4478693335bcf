"""Print the tables of docs/performance.md and docs/estimator.md. Run it on an idle machine."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

from krasulina_experiments.store.provenance import hardware

# Each part is a module of this folder. Its docstring is the heading of its table, and its `main` prints the table.
PARTS = (
    "kernels",
    "profile",
    "rules",
    "laws",
    "scaling",
    "leaps",
    "leap_error",
    "batches",
    "batch_error",
    "estimator",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
parts = parser.parse_args().parts or PARTS
for part in parts:
    if part not in PARTS:
        parser.error(f"{part} is not one of {', '.join(PARTS)}")

print(", ".join(f"{name} {value}" for name, value in hardware().items()))
for part in parts:
    # Imported only when it is asked for, since some parts need JAX or scikit-learn.
    module = import_module(f".{part}", __package__)
    print(f"\n{module.__doc__}\n", flush=True)
    with threadpool_limits(1):
        module.main()
