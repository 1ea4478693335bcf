"""The `krasulina` command: its arguments, its help and its exit status."""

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

from .runners import QUESTIONS
from .terminal.console import say

EXPERIMENTS = "\n".join(f"  {name:<16}{question}" for name, question in QUESTIONS.items())
EPILOG = f"""\
experiments (experiment=NAME):
{EXPERIMENTS}

main keys (--cfg job prints them all):
  data=rank_k|full_rank|spectrum|file|digits    data.d, data.k, data.law, data.eigenvalues, data.path
  init=basin|gaussian                           init.distance, init.rows
  schedule=theorem1|theorem1_sharp|theorem2|theorem2_sharp|constant|inverse_time|two_phase
                                                schedule.eta, schedule.c, schedule.t0, schedule.switch
  algorithm=krasulina|oja|grouse|...            claim=NAME for a bound of your own
  tau, delta, trials, steps, seed, metrics, bound_scale, judge_from
  workers, cluster, dry_run, max_minutes, hydra.run.dir

examples:
  krasulina experiment=theorem1 data.d=100 data.k=10 trials=256
  krasulina experiment=theorem2 data=file data.path=samples.csv data.k=2 dry_run=true
  krasulina -m experiment=theorem1 data.law=signs,sphere,spikes

exit status: 0 finished; 2 bad input; 3 an unexpected verdict; 1 a crash
"""
# `timeout` sends its signal twice, and people press Ctrl-C twice. That must not cut short the tidying up.
GRACE_SECONDS = 3


class StopSignals:
    """Turns Ctrl-C and SIGTERM into a KeyboardInterrupt. `number` is that of the last one, or None."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._raised_at = -math.inf
        for each in signal.SIGINT, signal.SIGTERM:
            signal.signal(each, self._stop)

    def _stop(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() - self._raised_at > GRACE_SECONDS:
            self.number, self._raised_at = number, time.monotonic()
            raise KeyboardInterrupt


def parser() -> argparse.ArgumentParser:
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
    # Hydra's flag. Here --cfg always resolves.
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


def _program() -> list[str]:
    """This very program, which under make is not on the PATH."""
    if sys.argv[0].endswith("__main__.py"):
        return [sys.executable, "-m", "krasulina_experiments"]
    return ["krasulina" if shutil.which("krasulina") == sys.argv[0] else sys.argv[0]]


def main(argv: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else argv
    arguments = parser().parse_intermixed_args(argv)
    # No window is ever opened, and a notebook's backend, inherited by `!make`, would fail to import.
    os.environ["MPLBACKEND"] = "agg"

    signals, commands = StopSignals(), None
    try:
        # The libraries make a million objects as they load, none of them garbage: collecting only costs time.
        gc.disable()
        from .commands import Commands

        gc.freeze()
        gc.enable()
        commands = Commands(arguments, [*_program(), *argv])
        return commands.carry_out()
    except BaseException:
        # Not only KeyboardInterrupt: a library that is interrupted may raise an error of its own.
        if signals.number is None:
            raise
        say("\nStopped.", stderr=True)
        if commands:
            commands.say_how_to_resume()
        return 128 + signals.number
