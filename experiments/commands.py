"""What each mode of the `krasulina` command does."""

import argparse
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from omegaconf import OmegaConf

from krasulina_core.errors import Halted, InputError

from . import compatibility
from .config.claims import users_inequalities
from .config.compose import compose
from .config.config import FOLDER_KEYS, Config
from .config.overrides import expand_sweep, key_of
from .config.suites import read_suite
from .pipeline import execute
from .resuming import as_begun, identity
from .store.files import read_json
from .store.folder import Destination, RunFolder, refuse_single_run
from .store.summary import ClaimRecord, Summary
from .store.sweep_table import label, swept_values
from .sweep import save_sweep
from .terminal.console import say
from .terminal.overview import show_briefly, show_conclusions, show_overview
from .terminal.results import show_counterexample, show_run, show_verdicts

FINISHED, BAD_INPUT, SURPRISE = 0, 2, 3
MOST_NAMED = 12
PROBLEM_GROUPS = ("experiment", "data", "init", "schedule")


class Commands:
    """`arguments` are parsed from `typed`, which is the whole command line."""

    def __init__(self, arguments: argparse.Namespace, typed: Sequence[str]) -> None:
        self._arguments, self._typed = arguments, typed
        self._destination, self._folder_said = Destination(None), False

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
            _complain(error)
            if isinstance(error, Halted):
                self.say_how_to_resume()
            return BAD_INPUT

    def say_how_to_resume(self) -> None:
        if self._destination.path is None:
            return
        # The folder as it was resolved, since what was typed may hold ${now:…}.
        key = "hydra.sweep.dir" if self._arguments.multirun else "hydra.run.dir"
        kept = [word for word in self._typed if key_of(word) not in FOLDER_KEYS]
        say(f"To resume:\n{shlex.join([*kept, f'{key}={self._destination.path}'])}", stderr=True)

    def _compose(self, overrides: list[str]) -> Config:
        return compose(overrides, self._arguments.config_dir)

    def _single(self) -> int:
        config = self._compose(self._arguments.overrides)
        if self._arguments.cfg:
            say(OmegaConf.to_yaml(config.tree).rstrip())
            return FINISHED
        self._destination, config = Destination(config.folder), as_begun(config, config.folder)
        if (result := execute(config, partial(self._folder, config.experiment))) is None:
            return FINISHED
        show_run(result)
        return _status(result.typed.claims)

    def _sweep(self) -> int:
        overrides = expand_sweep(self._arguments.overrides)
        configs = {str(n): self._compose(each) for n, each in enumerate(overrides)}
        self._destination = Destination(configs["0"].sweep_folder or configs["0"].folder)
        summaries, refusals = self._run_all(configs["0"].experiment, configs)
        if len(summaries) > 1:
            show_overview(summaries)
        values = swept_values(overrides)
        if summaries and (folder := self._destination.path):
            say(save_sweep(folder, values, {int(name): why for name, why in refusals.items()}))
        names = {str(n): f"{n} ({label(each)})" if each else str(n) for n, each in enumerate(values)}
        return _status_of_all({names[n]: each for n, each in summaries.items()}, [names[n] for n in refusals])

    def _suite(self, name: str) -> int:
        for key in map(key_of, self._arguments.overrides):
            if key.partition(".")[0] in PROBLEM_GROUPS:
                raise InputError(
                    f"{key}: a suite fixes its problems. To change one, use krasulina experiment=…"
                )
        overrides, config_dir = self._arguments.overrides, self._arguments.config_dir
        # The other papers' theorems bring their own claims and rules, from the checkout's examples.
        own_choices = any(key_of(each).startswith(("claim", "algorithm")) for each in overrides)
        examples = not own_choices and Path("examples/zhang_balzano.py").is_file()
        suite = read_suite(name, quick=self._arguments.quick, examples=examples)
        configs = {
            run: compose([*own, *overrides], suite.config_dirs.get(run, config_dir))
            for run, own in suite.runs.items()
        }
        first = next(iter(configs.values()))
        self._destination = Destination(first.folder)
        summaries, refusals = self._run_all(name, configs, briefly=not first.dry_run)
        show_conclusions(summaries)
        status = _status_of_all(summaries, list(refusals))
        for caveat in suite.caveats:
            say(caveat, "yellow")
        if (folder := self._destination.path) and folder.is_dir() and not first.dry_run:
            self._report([folder], folder)
        return status

    def _run_all(
        self, group: str, configs: Mapping[str, Config], *, briefly: bool = False
    ) -> tuple[dict[str, Summary], dict[str, str]]:
        """By run, the summaries and the reasons for refusal. Neither a refusal nor a bad verdict stops the rest."""
        if (folder := self._destination.path) is not None:
            configs = {name: as_begun(config, folder / name) for name, config in configs.items()}
        self._check_folders(configs)
        summaries, refusals = {}, {}
        show = show_briefly if briefly else show_run
        for count, (name, config) in enumerate(configs.items(), 1):
            say("\n" * (not briefly) + f"[{count}/{len(configs)}] {name}: {config.command}", "bold cyan")
            try:
                result = execute(config, partial(self._folder, group, name))
            except Halted:
                raise
            except InputError as error:
                _complain(error)
                refusals[name] = str(error)
                continue
            if result is not None:
                show(result)
                summaries[name] = result.typed
        return summaries, refusals

    def _check_folders(self, configs: Mapping[str, Config]) -> None:
        """If the user named a folder that cannot be used, refuse it before any run writes to it."""
        if (folder := self._destination.path) is not None:
            refuse_single_run(folder)
            for name, config in configs.items():
                if (folder / name).is_dir() and not config.dry_run:
                    RunFolder(folder / name, identity(config)).check()

    def _folder(self, group: str, name: str = "") -> Path:
        """The folder is printed before the first run, since a run that is killed cannot say how to resume it."""
        folder = self._destination.resolve(group)
        if not self._folder_said:
            say(f"Folder: {folder}", "dim")
        self._folder_said = True
        return folder / name

    def _report(self, runs: list[Path], folder: Path | None = None) -> int:
        from .report import build_report

        say(f"Report: {build_report(runs, folder)}", "bold")
        return FINISHED

    def _replay(self, path: Path) -> int:
        from krasulina_core.audit.catalogue import CLAIMS, replay

        own = users_inequalities(
            self._compose(self._arguments.overrides), taken=compatibility.with_reserved_ids(CLAIMS)
        )
        claim = ClaimRecord.of(replay(read_json(path), (*own, *CLAIMS)), "replay")
        show_counterexample(claim)
        show_verdicts([claim])
        return _status([claim])


def _complain(error: InputError) -> None:
    say(f"krasulina: {error}", "red", stderr=True)


def _status(claims: list[ClaimRecord]) -> int:
    surprises = [claim for claim in claims if claim.is_surprise]
    for claim in surprises:
        say(f"{_surprise(claim)} (case {claim.case}).", "bold red")
    return SURPRISE if surprises else FINISHED


def _status_of_all(summaries: Mapping[str, Summary], refused: Sequence[str]) -> int:
    """Each surprise is said once, with the runs that had it."""
    surprises: dict[str, dict[str, None]] = {}
    for run, summary in summaries.items():
        for claim in summary.claims:
            if claim.is_surprise:
                surprises.setdefault(_surprise(claim), {})[run] = None
    if refused:
        say(f"Refused: {_runs(refused)}.", "red")
    for what, runs in surprises.items():
        say(f"{what} in {_runs(list(runs))}.", "bold red")
    return SURPRISE if surprises else BAD_INPUT if refused else FINISHED


def _surprise(claim: ClaimRecord) -> str:
    what = "is a known erratum, but was not confirmed" if claim.erratum else "is violated"
    return f"{claim.id} {what}" + (f" for algorithm={rule}" if (rule := claim.changes.algorithm) else "")


def _runs(names: Sequence[str]) -> str:
    more = f", and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return f"run{'s' * (len(names) > 1)} {', '.join(names[:MOST_NAMED])}{more}"
