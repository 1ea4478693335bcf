"""One run, from its config to its folder: plan, refuse or conduct, save."""

from collections.abc import Callable, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from krasulina_core.errors import Halted, InputError

from .config.compose import compose
from .config.config import FOLDER_KEYS, Config
from .config.keys import LARGEST_COUNT, choice
from .config.overrides import key_of
from .execution.engine import Engine, Workers
from .execution.memory import within_memory
from .figures import save_figure
from .result import Result, load_run
from .resuming import as_begun, identity
from .runners import QUESTIONS, experiment_class
from .runners.experiment import Experiment
from .store.files import write_json
from .store.folder import SUMMARY, Destination, RunFolder
from .store.outcome import Outcome
from .store.saved import read_trajectories
from .store.summary import Summary
from .terminal.console import say
from .terminal.preview import show_preview
from .terminal.progress import ProgressBar
from .wording import duration, number

# Drawing more starts than this takes seconds, for which a dry run or a refusal should not wait.
PREVIEWED_STARTS = 4096


def run(
    experiment: str, overrides: Sequence[str] = (), *, config_dir: str | PathLike[str] | None = None
) -> Result | None:
    """Run an experiment with KEY=VALUE overrides, as the `krasulina` command does.

    Bad input is a ValueError; a violated claim is not. With `dry_run=true` there is no result.
    """
    if isinstance(overrides, str):
        raise InputError(f"overrides must be a list, such as {overrides.split()}")
    config = compose([f"experiment={experiment}", *overrides], Path(config_dir) if config_dir else None)
    config = as_begun(config, config.folder)
    return execute(config, lambda: Destination(config.folder).resolve(config.experiment))


def execute(config: Config, where: Callable[[], Path]) -> Result | None:
    """`where` gives the folder. It is not called for a run that is refused, which therefore leaves no folder."""
    # With one BLAS thread no number depends on the cores. NaN and infinity are results here, not warnings.
    with threadpool_limits(1), np.errstate(all="ignore"), within_memory():
        _check_overrides(config)
        experiment = _plan(config.model_copy(update={"most_starts": PREVIEWED_STARTS}))
        with closing(Workers(config.workers, config.cluster)) as workers:
            if config.dry_run:
                show_preview(experiment, workers.parallelism)
                return None
            _refuse_if_too_long(experiment, workers.parallelism)
            if experiment.lacks_starts:
                experiment = _plan(config)
            folder = RunFolder(where(), identity(config))
            folder.check()
            if folder.finished:
                say("This run had already finished, and is not repeated.", "yellow", stderr=True)
            else:
                with folder.held(), workers.watched():
                    with ProgressBar(config.experiment, experiment.seconds) as progress:
                        engine = Engine(workers, folder.checkpoints, folder.owner, progress)
                        outcome = experiment.conduct(engine)
                    _save(folder.path, experiment, outcome)
    return load_run(folder.path.absolute())


def _check_overrides(config: Config) -> None:
    kind = experiment_class(choice("experiment", config.experiment, QUESTIONS))
    schedule = config.tree["schedule"]
    if "schedule" in kind.ignores and ("_target_" in schedule or schedule.get("kind") == "two_phase"):
        raise InputError(
            f"schedule={config.options['schedule']} cannot be used in experiment={config.experiment}, which "
            "chooses its own steps. experiment=trajectories takes any schedule"
        )
    for key in map(key_of, config.overrides):
        of_hydra = key.startswith(("hydra.", "hydra/")) and key not in (*FOLDER_KEYS, "hydra.searchpath")
        if of_hydra or key in kind.ignores or key.partition(".")[0] in kind.ignores:
            say(f"Note: {key} has no effect in experiment={config.experiment}.", "yellow", stderr=True)


def _plan(config: Config) -> Experiment:
    try:
        experiment = experiment_class(config.experiment)(config)
        experiment.prescriptions()
    except (OverflowError, ZeroDivisionError):
        raise InputError(
            "tau, init.distance, schedule or data: a theorem's constant overflows at these values"
        ) from None
    return experiment


def _refuse_if_too_long(experiment: Experiment, workers: int) -> None:
    minutes, limit = experiment.seconds_on(workers) / 60, experiment.config.max_minutes
    if minutes > limit:
        show_preview(experiment, workers)
        enough = number(1.5 * minutes, 2).replace(",", "")
        raise InputError(
            f"this run would take about {duration(60 * minutes)}, over max_minutes={limit:g}. "
            f"To go ahead pass max_minutes={enough}; or use fewer steps or trials, or a sharp schedule"
        )
    if (steps := max((case.steps for case in experiment.cases), default=0)) > LARGEST_COUNT:
        raise InputError(f"steps: this run needs {number(steps)}, and the limit is {number(LARGEST_COUNT)}")


def _save(folder: Path, experiment: Experiment, outcome: Outcome) -> None:
    if prescriptions := experiment.prescriptions():
        outcome.details["prescriptions"] = prescriptions
    outcome.write_data(folder)
    summary = outcome.summary(experiment.config)
    saved = Result(folder, summary, read_trajectories(folder, Summary.model_validate(summary)))
    try:
        save_figure(saved)
    except Halted:
        raise
    except Exception as error:  # whatever goes wrong in drawing, the verdicts are kept
        summary["notes"].append(f"The figure could not be drawn ({type(error).__name__}: {error}).")
    write_json(folder / SUMMARY, summary)
