"""What each mode of the `krasulina` command does."""

import argparse
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from omegaconf import OmegaConf

from krasulina_core import StepInequality
from krasulina_core.errors import InputError

from .config.claims import users_claims
from .config.compose import compose
from .config.config import Config
from .config.overrides import expand_sweep
from .config.suites import read_suite
from .pipeline import execute
from .store.files import read_json
from .store.folder import Destination
from .store.outcome import Record
from .terminal.console import say
from .terminal.results import show_overview, show_run, show_verdicts
from .verdicts import surprises

FINISHED, BAD_INPUT, SURPRISE = 0, 2, 3
MAX_COUNTEREXAMPLE_BYTES = 10**6


class Commands:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._destination, self._named = Destination(None), False

    def carry_out(self) -> int:
        """Returns the exit status."""
        arguments = self._arguments
        try:
            if arguments.quick and not arguments.suite:
                raise InputError("--quick goes with --suite. For one run, lower steps or trials")
            if arguments.report is not None:
                return self._report([*arguments.report, *map(Path, arguments.overrides)])
            if arguments.replay:
                return self._replay(arguments.replay)
            if arguments.suite:
                return self._suite(arguments.suite)
            return self._sweep() if arguments.multirun else self._single()
        except InputError as error:
            return _complain(error)

    def resume_override(self) -> list[str] | None:
        """What the same command needs added to resume; None if no run has begun."""
        if self._destination.path is None:
            return None
        key = "hydra.sweep.dir" if self._arguments.multirun else "hydra.run.dir"
        return [] if self._named else [f"{key}={self._destination.path}"]

    def _compose(self, overrides: list[str]) -> Config:
        return compose(overrides, self._arguments.config_dir)

    def _write_to(self, named: Path | None) -> None:
        self._destination, self._named = Destination(named), named is not None

    def _single(self) -> int:
        config = self._compose(self._arguments.overrides)
        if self._arguments.cfg:
            say(OmegaConf.to_yaml(dict(config.tree.values)).rstrip())
            return FINISHED
        self._write_to(config.folder)
        if (result := execute(config, partial(self._destination.resolve, config.experiment))) is None:
            return FINISHED
        show_run(result)
        return _status(result.claims)

    def _sweep(self) -> int:
        configs = {
            str(n): self._compose(each) for n, each in enumerate(expand_sweep(self._arguments.overrides))
        }
        self._write_to(configs["0"].sweep_folder or configs["0"].folder)
        return self._run_all(configs["0"].experiment, configs)

    def _suite(self, name: str) -> int:
        suite = read_suite(name, quick=self._arguments.quick)
        configs = {run: self._compose([*own, *self._arguments.overrides]) for run, own in suite.runs.items()}
        self._write_to(next(iter(configs.values())).folder)
        status = self._run_all(name, configs)
        for caveat in suite.caveats:
            say(caveat, "yellow")
        if self._destination.path is not None and self._destination.path.exists():
            self._report([self._destination.path], self._destination.path)
        return status

    def _run_all(self, group: str, configs: Mapping[str, Config]) -> int:
        """Every run is made, whatever became of those before it."""
        claims, status = {}, FINISHED
        for count, (name, config) in enumerate(configs.items(), 1):
            say(f"\n[{count}/{len(configs)}] {name}: {config.command}", "bold cyan")
            try:
                result = execute(config, partial(self._folder_in, group, name))
            except InputError as error:
                status = _complain(error)
                continue
            if result is not None:
                show_run(result)
                claims[name] = result.claims
        if len(claims) > 1:
            show_overview(claims)
        return _status([claim for run in claims.values() for claim in run]) or status

    def _folder_in(self, group: str, name: str) -> Path:
        return self._destination.resolve(group) / name

    def _report(self, runs: list[Path], folder: Path | None = None) -> int:
        from .report import build_report

        say(f"Report: {build_report(runs, folder)}", "bold")
        return FINISHED

    def _replay(self, path: Path) -> int:
        from krasulina_core.audit.catalogue import CLAIMS, replay

        if path.is_file() and path.stat().st_size > MAX_COUNTEREXAMPLE_BYTES:
            raise InputError(
                f"--replay: {path} is over {MAX_COUNTEREXAMPLE_BYTES:,} bytes, and so no counterexample"
            )
        own = users_claims(self._compose(self._arguments.overrides), StepInequality, taken=CLAIMS)
        claim = replay(read_json(path), (*CLAIMS, *own)).record("replay")
        show_verdicts([claim])
        return _status([claim])


def _complain(error: InputError) -> int:
    say(f"krasulina: {error}", "red", stderr=True)
    return BAD_INPUT


def _status(claims: list[Record]) -> int:
    for claim in surprises(claims):
        what = "is a known erratum, but was not confirmed" if claim["erratum"] else "is violated"
        say(f"{claim['id']} {what} (case {claim['case']}).", "bold red")
    return SURPRISE if surprises(claims) else FINISHED
