"""What each mode of the `krasulina` command does: one run, a sweep, a suite, a report or a replay.

Every mode ends in an exit status. A verdict is a surprise if a claim is violated that is no known erratum, or if a
known erratum is not violated.
"""

import argparse
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from omegaconf import OmegaConf

from krasulina_core.errors import Halted, InputError

from . import compatibility
from .config.claims import users_inequalities
from .config.compose import compose
from .config.config import FOLDER_KEYS, Config
from .config.overrides import expand_sweep, group_of, key_of
from .config.suites import Suite, read_suite
from .pipeline import execute
from .resuming import as_begun, identity
from .store.files import read_json
from .store.folder import Destination, RunFolder, refuse_single_run
from .store.summary import ClaimRecord, Summary
from .store.sweep_table import label, swept_values
from .sweep import save_sweep
from .terminal.console import say, say_paragraph
from .terminal.overview import show_briefly, show_conclusions, show_overview
from .terminal.results import show_counterexample, show_run, show_verdicts

# The exit statuses. A crash exits with Python's 1.
FINISHED = 0
BAD_INPUT = 2
SURPRISE = 3

# A message names at most this many runs, and counts the rest.
MOST_RUNS_NAMED = 12
# The groups of keys that a suite chooses for each of its runs.
PROBLEM_GROUPS = ("experiment", "data", "init", "schedule")
# Where this file exists, the working folder is a checkout, with the examples that some suites run.
AN_EXAMPLE = Path("examples/zhang_balzano.py")


class Batch(NamedTuple):
    """What came of the runs of a sweep or a suite, by the name of the run. A dry run that is accepted has no entry."""

    summaries: dict[str, Summary]
    refusals: dict[str, str]


class Command:
    """One call of `krasulina`. `typed` is its whole command line, and `arguments` are parsed from that."""

    def __init__(self, arguments: argparse.Namespace, typed: Sequence[str]) -> None:
        self._arguments = arguments
        self._typed = typed
        self._destination = Destination(None)
        self._folder_was_printed = False

    def carry_out(self) -> int:
        """Do what the command line asks, and return the exit status."""
        try:
            return self._dispatch()
        except InputError as error:
            _complain(error)
            if isinstance(error, Halted):
                self.say_how_to_resume()
            return BAD_INPUT

    def say_how_to_resume(self) -> None:
        """Print the command that goes on in the same folder, if there is a folder yet."""
        folder = self._destination.path
        if folder is None:
            return
        # The folder is given as it was resolved, since what was typed may hold ${now:…}.
        folder_key = "hydra.sweep.dir" if self._arguments.multirun else "hydra.run.dir"
        other_words = [word for word in self._typed if key_of(word) not in FOLDER_KEYS]
        command = shlex.join([*other_words, f"{folder_key}={folder}"])
        say(f"To resume:\n{command}", stderr=True)

    def _dispatch(self) -> int:
        arguments = self._arguments
        if arguments.quick and not arguments.suite:
            raise InputError("--quick goes with --suite. For one run, lower steps or trials")
        if arguments.report is not None:
            # The parser takes a folder for an override if it does not follow --report directly.
            _write_report([*arguments.report, *map(Path, arguments.overrides)])
            return FINISHED
        if arguments.replay:
            return self._replay(arguments.replay)
        if arguments.suite:
            return self._run_suite(arguments.suite)
        if arguments.multirun:
            return self._run_sweep()
        if arguments.cfg:
            return self._print_config()
        return self._run_single()

    def _compose(self, overrides: Sequence[str]) -> Config:
        return compose(overrides, self._arguments.config_dir)

    def _print_config(self) -> int:
        config = self._compose(self._arguments.overrides)
        say(OmegaConf.to_yaml(config.tree).rstrip())
        return FINISHED

    def _run_single(self) -> int:
        config = self._compose(self._arguments.overrides)
        config = as_begun(config, config.folder)
        self._destination = Destination(config.folder)
        result = execute(config, partial(self._choose_folder, config.experiment))
        if result is None:
            return FINISHED
        show_run(result)
        return _conclude_run(result.typed.claims)

    def _run_sweep(self) -> int:
        """Make a run for each combination of the swept values, in subfolders 0, 1, …, and tabulate them."""
        runs = expand_sweep(self._arguments.overrides)
        configs = {str(index): self._compose(overrides) for index, overrides in enumerate(runs)}
        first = configs["0"]
        self._destination = Destination(first.sweep_folder or first.folder)

        batch = self._run_batch(first.experiment, configs)
        if len(batch.summaries) > 1:
            show_overview(batch.summaries)

        swept = swept_values(runs)
        folder = self._destination.path
        if batch.summaries and folder is not None:
            refusals = {int(name): reason for name, reason in batch.refusals.items()}
            say(save_sweep(folder, swept, refusals))

        # A run's number alone says little, so the last messages add its values of the swept keys.
        long_names = {}
        for index, values in enumerate(swept):
            long_names[str(index)] = f"{index} ({label(values)})" if values else str(index)
        summaries = {long_names[name]: summary for name, summary in batch.summaries.items()}
        return _conclude_batch(summaries, refused=[long_names[name] for name in batch.refusals])

    def _run_suite(self, name: str) -> int:
        """Make the runs of a suite, each in a subfolder of its name, and write their report."""
        suite = self._read_suite(name)
        configs = {run: self._compose_in_suite(suite, run) for run in suite.runs}
        # The user's overrides apply to every run, so any run tells the folder and whether this is a dry run.
        any_config = next(iter(configs.values()))
        self._destination = Destination(any_config.folder)

        batch = self._run_batch(name, configs, briefly=not any_config.dry_run)
        show_conclusions(batch.summaries)
        status = _conclude_batch(batch.summaries, refused=list(batch.refusals))
        for caveat in suite.caveats:
            say_paragraph(caveat, "yellow")

        folder = self._destination.path
        if folder is not None and folder.is_dir() and not any_config.dry_run:
            _write_report([folder], folder, batch.refusals)
        return status

    def _read_suite(self, name: str) -> Suite:
        """The suite's runs that can be made here, and with the user's overrides."""
        overrides = self._arguments.overrides
        for override in overrides:
            if group_of(override) in PROBLEM_GROUPS:
                raise InputError(
                    f"{key_of(override)}: a suite fixes its problems. To change one, use krasulina experiment=…"
                )
        # The runs of other papers' theorems bring their own claims and rules, from the checkout's examples.
        sets_claim_or_rule = any(
            key_of(override).startswith(("claim", "algorithm")) for override in overrides
        )
        can_run_examples = not sets_claim_or_rule and AN_EXAMPLE.is_file()
        return read_suite(name, quick=self._arguments.quick, examples=can_run_examples)

    def _compose_in_suite(self, suite: Suite, run: str) -> Config:
        """The config of one run of a suite. The user's overrides come last, and so win."""
        config_dir = suite.config_dirs.get(run, self._arguments.config_dir)
        config = compose([*suite.runs[run], *self._arguments.overrides], config_dir)
        return config.with_caveats(suite.run_caveats.get(run, ()))

    def _run_batch(self, results_name: str, configs: Mapping[str, Config], *, briefly: bool = False) -> Batch:
        """Make each run in a subfolder of its name. Neither a refusal nor a surprise stops the rest.

        Unless the user has named a folder, a new one is made in results/`results_name`.
        """
        named_folder = self._destination.path
        if named_folder is not None:
            configs = {name: as_begun(config, named_folder / name) for name, config in configs.items()}
            _check_folders(named_folder, configs)

        batch = Batch(summaries={}, refusals={})
        show = show_briefly if briefly else show_run
        spacing = "" if briefly else "\n"
        for count, (name, config) in enumerate(configs.items(), 1):
            say(f"{spacing}[{count}/{len(configs)}] {name}: {config.command}", "bold cyan")
            try:
                result = execute(config, partial(self._choose_folder, results_name, name))
            except Halted:
                # A full disk or lost workers would stop the later runs too.
                raise
            except InputError as error:
                _complain(error)
                batch.refusals[name] = str(error)
                continue
            if result is not None:
                show(result)
                batch.summaries[name] = result.typed
        return batch

    def _choose_folder(self, results_name: str, subfolder: str = "") -> Path:
        """The folder of a run: the one that the user named, or else a new one in results/`results_name`."""
        folder = self._destination.resolve(results_name)
        # It is printed before the first run, since a run that is killed cannot say how to resume it.
        if not self._folder_was_printed:
            say(f"Folder: {folder}", "dim")
            self._folder_was_printed = True
        return folder / subfolder

    def _replay(self, path: Path) -> int:
        """Recompute a saved counterexample in exact arithmetic."""
        from krasulina_core.audit.catalogue import CLAIMS, replay

        config = self._compose(self._arguments.overrides)
        users = users_inequalities(config, taken=compatibility.with_reserved_ids(CLAIMS))
        finding = replay(read_json(path), (*users, *CLAIMS))
        claim = ClaimRecord.of(finding, "replay")
        show_counterexample(claim)
        show_verdicts([claim])
        return _conclude_run([claim])


def _check_folders(folder: Path, configs: Mapping[str, Config]) -> None:
    """Refuse a folder that one run of a batch cannot use, before any other run writes to it."""
    refuse_single_run(folder)
    for name, config in configs.items():
        if (folder / name).is_dir() and not config.dry_run:
            RunFolder(folder / name, identity(config)).check()


def _write_report(
    runs: list[Path], folder: Path | None = None, refusals: Mapping[str, str] | None = None
) -> None:
    from .report import build_report

    say(f"Report: {build_report(runs, folder, refusals)}", "bold")


def _complain(error: InputError) -> None:
    say(f"krasulina: {error}", "red", stderr=True)


def _conclude_run(claims: Sequence[ClaimRecord]) -> int:
    """Print the surprises of one run, and return the exit status."""
    surprises = [claim for claim in claims if claim.is_surprise]
    for claim in surprises:
        say(f"{_describe_surprise(claim)} (case {claim.case}).", "bold red")
    return SURPRISE if surprises else FINISHED


def _conclude_batch(summaries: Mapping[str, Summary], refused: Sequence[str]) -> int:
    """Print the refused runs, and each surprise once with the runs that had it. Return the exit status."""
    runs_by_surprise: dict[str, list[str]] = {}
    for run, summary in summaries.items():
        surprises = [_describe_surprise(claim) for claim in summary.claims if claim.is_surprise]
        # Several cases of one run may have the same surprise.
        for surprise in dict.fromkeys(surprises):
            runs_by_surprise.setdefault(surprise, []).append(run)

    if refused:
        say_paragraph(f"Refused: {_list_runs(refused)}.", "red")
    for surprise, runs in runs_by_surprise.items():
        say_paragraph(f"{surprise} in {_list_runs(runs)}.", "bold red")

    if runs_by_surprise:
        return SURPRISE
    if refused:
        return BAD_INPUT
    return FINISHED


def _describe_surprise(claim: ClaimRecord) -> str:
    outcome = "is a known erratum, but was not confirmed" if claim.erratum else "is violated"
    if claim.changes.algorithm:
        return f"{claim.id} {outcome} for algorithm={claim.changes.algorithm}"
    return f"{claim.id} {outcome}"


def _list_runs(names: Sequence[str]) -> str:
    """Such as "run 3", or "runs 0, 1, …, 11, and 20 more"."""
    noun = "runs" if len(names) > 1 else "run"
    listed = f"{noun} {', '.join(names[:MOST_RUNS_NAMED])}"
    if len(names) > MOST_RUNS_NAMED:
        return f"{listed}, and {len(names) - MOST_RUNS_NAMED:,} more"
    return listed
