"""Build the proofs and run every check. Each prints a line on what it found, or why it failed."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import formulas, hypotheses, soundness, step
from .coq import JOBS, CheckFailed, Project, require_coq

CHECKS: tuple[Callable[[Project], list[str]], ...] = (
    soundness.check,
    step.check,
    formulas.check,
    hypotheses.check,
)


def main(project: Project) -> int:
    """Returns the exit status."""
    try:
        require_coq()
        _passed(soundness.scan(project))
        project.build()
    except CheckFailed as error:
        _failed(error)
        return 1

    status = 0
    with ThreadPoolExecutor(JOBS) as pool:
        for running in [pool.submit(check, project) for check in CHECKS]:
            try:
                _passed(running.result())
            except CheckFailed as error:
                _failed(error)
                status = 1
    return status


def _passed(lines: list[str]) -> None:
    for line in lines:
        print(f"ok      {line}", flush=True)


def _failed(error: CheckFailed) -> None:
    print(f"FAILED  {error}", flush=True)


if __name__ == "__main__":
    sys.exit(main(Project(Path(__file__).parent)))
