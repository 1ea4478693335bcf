"""The entry point of the `krasulina` command: its arguments, its help, and stopping on a signal.

This module imports no numerical library, so that `--help` is quick. `commands.py` does the work.
"""

import argparse
import gc
import io
import math
import os
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from .paragraphs import lines_of
from .runners import QUESTIONS
from .terminal.console import PIPE_WIDTH, say

if TYPE_CHECKING:
    from .commands import Command

EXPERIMENTS = "\n".join(
    line
    for name, question in QUESTIONS.items()
    for line in lines_of(question, PIPE_WIDTH, indent=f"  {name:<16}", hanging=" " * 18)
)
EPILOG = f"""\
experiments (experiment=NAME):
{EXPERIMENTS}

main keys (--cfg job prints them all):
  data=rank_k|full_rank|spectrum|file|digits
                            data.d, data.k, data.law, data.eigenvalues, data.path
  init=basin|gaussian       init.distance, init.rows
  schedule=theorem1|theorem1_sharp|theorem2|theorem2_sharp|constant|inverse_time|two_phase
                            schedule.eta, schedule.c, schedule.t0, schedule.switch
  algorithm=krasulina|oja|grouse|...
  claim=NAME                a bound of your own
  method=auto|steps|leaps   leaps approximate very many tiny steps at once
  batch=N|inf               the samples in a step, for krasulina, oja or a BatchRule
  tau, delta, trials, steps, seed, metrics, bound_scale, judge_from
  workers, cluster, dry_run, max_minutes, hydra.run.dir

examples:
  krasulina experiment=theorem1 data.d=100 data.k=10 trials=256
  krasulina experiment=theorem2 data=file data.path=samples.csv data.k=2 dry_run=true
  krasulina -m experiment=theorem1 data.law=signs,sphere,spikes

exit status: 0 finished; 2 bad input; 3 an unexpected verdict; 1 a crash
"""

# `timeout` sends its signal twice, and people press Ctrl-C twice. A signal that follows another within this time is
# ignored, so that it does not cut short the tidying up.
GRACE_SECONDS = 3
# By the shells' convention, a process that a signal has stopped exits with this plus the signal's number.
SIGNAL_STATUS_BASE = 128


class StopSignals:
    """Turns Ctrl-C and SIGTERM into a KeyboardInterrupt. `number` is that of the last such signal, or None."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._raised_at = -math.inf
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGTERM, self._stop)

    def _stop(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() - self._raised_at > GRACE_SECONDS:
            self.number = number
            self._raised_at = time.monotonic()
            raise KeyboardInterrupt


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="krasulina",
        description="Check the convergence theorems of Matrix Krasulina (Tang, NeurIPS 2019) numerically.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument(
        "-cd", "--config-dir", type=Path, metavar="FOLDER", help="your own YAML and Python files"
    )
    parser.add_argument("--quick", action="store_true", help="with --suite: its short version")
    # Hydra users add this flag to --cfg by habit. It changes nothing, since --cfg always resolves interpolations.
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)

    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,...")
    mode.add_argument("-c", "--cfg", choices=["job"], help="print the config and stop")
    mode.add_argument(
        "--suite", choices=["theorem1", "theorem2", "audit", "all"], help="what a make target runs"
    )
    mode.add_argument(
        "--report", nargs="*", type=Path, metavar="RUN", help="build the HTML report of saved runs"
    )
    mode.add_argument("--replay", type=Path, metavar="FILE", help="recompute a saved counterexample exactly")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out a command line, by default that of this process, and return the exit status."""
    _tolerate_any_encoding()
    if argv is None:
        argv = sys.argv[1:]
    arguments = build_parser().parse_intermixed_args(argv)
    # No window is ever opened, and a notebook's backend, inherited by `!make`, would fail to import.
    os.environ["MPLBACKEND"] = "agg"

    signals = StopSignals()
    command = None
    try:
        command_class = _import_command()
        command = command_class(arguments, typed=[*_this_program(), *argv])
        return command.carry_out()
    except BaseException:
        # Not only KeyboardInterrupt: a library that is interrupted may raise an error of its own.
        if signals.number is None:
            raise
        say("\nStopped.", stderr=True)
        if command is not None:
            command.say_how_to_resume()
        return SIGNAL_STATUS_BASE + signals.number


def _tolerate_any_encoding() -> None:
    """Where the terminal's encoding lacks a character such as Δ, print an escape in place of crashing."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _import_command() -> type["Command"]:
    """Import the rest of the package, and with it the numerical libraries."""
    # The libraries make a million objects as they load, none of them garbage: collecting only costs time.
    gc.disable()
    from .commands import Command

    gc.freeze()
    gc.enable()
    return Command


def _this_program() -> list[str]:
    """The words that start this same program again. Under make it is not on the PATH."""
    program = sys.argv[0]
    if program.endswith("__main__.py"):
        return [sys.executable, "-m", "krasulina_experiments"]
    if shutil.which("krasulina") == program:
        return ["krasulina"]
    return [program]
