"""One run, from its config to its folder: plan it, then refuse it or conduct it, and save it.

The `krasulina` command and the Python function `run` both come through `execute`.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from krasulina_core.algorithms.rule import Rule
from krasulina_core.arrays import Floats
from krasulina_core.data.sampler import Sampler
from krasulina_core.errors import Halted, InputError
from krasulina_core.kernels import jit
from krasulina_core.simulation.leap_plan import with_leaps
from krasulina_core.verification.claims import Claim

from .config.compose import compose
from .config.config import FOLDER_KEYS, Config
from .config.data import build_law
from .config.keys import LARGEST_COUNT, choice
from .config.objects import given_objects, python_call, sent_by_value
from .config.overrides import as_overrides, group_of, key_of
from .config.restating import restate_claim
from .config.schedule import is_constant_or_inverse_time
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
from .store.problems import Unsaved
from .store.saved import read_trajectories
from .store.summary import Summary
from .terminal.console import say
from .terminal.preview import show_preview
from .terminal.progress import ProgressBar
from .wording import duration, number

# Drawing more starts than this takes seconds, for which a dry run or a refusal should not wait.
PREVIEWED_STARTS = 4096
# A run that is refused for its length is told a limit this many times its estimate, since estimates vary.
SUGGESTED_LIMIT_FACTOR = 1.5
# Hydra only composes the config here, so its other settings have no effect.
HYDRA_KEYS_IN_USE = (*FOLDER_KEYS, "hydra.searchpath")


def run(
    experiment: str,
    overrides: Sequence[str] = (),
    *,
    config_dir: str | PathLike[str] | None = None,
    claim: Claim | Sequence[Claim] | None = None,
    algorithm: Rule | None = None,
    data: ArrayLike | Sampler | None = None,
    schedule: Callable[[Floats], ArrayLike] | None = None,
) -> Result | None:
    """Run an experiment, as `krasulina experiment=NAME KEY=VALUE …` does, and return its result.

    It writes the same folder as the command: a new one under `results/`, unless `hydra.run.dir` names one. A run
    that was stopped in the named folder is resumed, and one that has finished there is not repeated.

    Parameters
    ----------
    experiment
        The name of an experiment, such as "theorem1" or "trajectories"; `krasulina --help` lists them. It may also
        name a file of yours, `experiment/NAME.yaml` in `config_dir`.
    overrides
        A list of "KEY=VALUE" strings, such as `["data.k=3", "steps=1e4"]`. docs/configuration.md describes the
        keys. Each takes one value: to sweep, call `run` in a loop.
    config_dir
        A folder with your own YAML and Python files, as for `--config-dir`. See docs/extending.md.
    claim
        A `MeanBound` or a `TailBound` of your own, or a list of them. The audit takes a `StepInequality`.
    algorithm
        A `Rule`, `CompiledRule` or `BatchRule` of your own. It goes by the name of its class.
    data
        An array with a sample in each row, or a `Sampler`. Either needs the override "data.k=…". Rows are centred,
        unless "data.centre=false", and are drawn with replacement. Your array is not changed.
    schedule
        A function from an array of steps t = 1, 2, … to their step sizes.

    Returns
    -------
    Result or None
        The saved run, with its verdicts, curves and figure. With `dry_run=true` the plan is printed, nothing is
        written, and the result is None.

    Raises
    ------
    ValueError
        Wherever the command exits with 2: for bad input, or a run that would take longer than `max_minutes`. A
        violated claim raises nothing, and is a verdict in the result.

    Notes
    -----
    The four objects may be defined in a notebook. Each is checked as one from a file is, and is sent whole to the
    workers. It is not saved, so `load` opens the run without it. A folder refuses an object that has changed since
    its run began.

    Examples
    --------
    >>> from krasulina_experiments import run
    >>> result = run("theorem1", ["schedule=theorem1_sharp", "steps=10", "trials=64"])
    >>> verdicts = {claim["id"]: claim["verdict"] for claim in result.claims}
    >>> verdicts["theorem1_sharp"]
    'holds'
    >>> result.distances("main").shape  # Δ for each trial, at steps 0 to 10
    (64, 11)
    >>> (result.path / "summary.json").is_file()
    True

    A conjecture of your own, that the error never grows on average:

    >>> from krasulina_core import MeanBound
    >>> mine = MeanBound(id="mine", hypotheses=lambda s: [], bound=lambda s, t: s.initial_distance)
    >>> result = run("trajectories", ["steps=20"], claim=mine, schedule=lambda t: 0.2 / t)
    >>> result.summary["command"]
    'run("trajectories", ["steps=20"], claim=mine, schedule=lambda t: 0.2 / t)'
    """
    overrides = as_overrides(overrides)
    arguments = {"claim": claim, "algorithm": algorithm, "data": data, "schedule": schedule}
    objects = given_objects(arguments, caller=sys._getframe(1))
    users_folder = Path(config_dir) if config_dir else None
    config = compose([f"experiment={experiment}", *overrides], users_folder, objects)
    config = as_begun(config, config.folder)

    destination = Destination(config.folder)
    try:
        with sent_by_value(objects):
            return execute(config, lambda: destination.resolve(config.experiment))
    except KeyboardInterrupt:
        if destination.path is not None:
            say(f"Stopped. To resume:\n{_call_that_resumes(config, destination.path)}", stderr=True)
        raise


def _call_that_resumes(config: Config, folder: Path) -> str:
    overrides = [override for override in config.overrides if key_of(override) not in FOLDER_KEYS]
    return python_call([*overrides, f"hydra.run.dir={folder}"], config.config_dir, config.objects)


def execute(config: Config, choose_folder: Callable[[], Path]) -> Result | None:
    """Plan a run, conduct it and save it. A dry run only shows its plan, and gives None.

    `choose_folder` may create the run's folder. It is called only once the plan is accepted, so that a run which
    is refused leaves nothing behind.
    """
    if not jit.is_enabled():
        raise InputError("a run needs numba's compiler: unset NUMBA_DISABLE_JIT")
    # With one BLAS thread no number depends on the cores. NaN and infinity are results here, not warnings.
    with threadpool_limits(1), np.errstate(all="ignore"), within_memory():
        _check_keys_against_experiment(config)
        experiment = _plan(config.model_copy(update={"most_starts": PREVIEWED_STARTS}))
        _refuse_a_search_that_cannot_confirm(config)

        with closing(Workers(config.workers, config.cluster)) as workers:
            workers.require_can_run(experiment.cases)
            experiment = _with_auto_method_decided(experiment, workers.parallelism)
            config = config.model_copy(update={"auto_leaps": experiment.config.auto_leaps})
            if config.dry_run:
                show_preview(experiment, workers.parallelism)
                return None
            _refuse_if_too_long(experiment, workers.parallelism)
            # The run goes ahead, so its hypotheses must be checked on every start.
            if experiment.drew_only_some_starts:
                experiment = _plan(config)

            folder = RunFolder(choose_folder(), identity(config))
            folder.check()
            problems = {case.name: case.problem for case in experiment.cases}
            if folder.finished:
                say("This run had already finished, and is not repeated.", "yellow", stderr=True)
            else:
                outcome = _conduct_and_save(experiment, folder, workers)
                problems = {name: case.problem for name, case in outcome.cases.items()}

    schedules = {name: problem.schedule for name, problem in problems.items()}
    return load_run(folder.path.absolute(), Unsaved(partial(build_law, config), schedules))


def _check_keys_against_experiment(config: Config) -> None:
    """Refuse what the experiment cannot use, and say which of the typed keys have no effect in it."""
    experiment = experiment_class(choice("experiment", config.experiment, QUESTIONS))
    ignored = experiment.ignores
    if "claim" in ignored:
        ignored += ("parameters",)
    if experiment.why_no_batches and config.batch not in (None, 1):
        raise InputError(
            f"batch={config.batch:.12g} cannot be used in experiment={config.experiment}, which "
            f"{experiment.why_no_batches}. experiment=trajectories takes any batch"
        )
    if "schedule" in ignored and not is_constant_or_inverse_time(config):
        raise InputError(
            f"schedule={config.options['schedule']} cannot be used in experiment={config.experiment}, which "
            "chooses its own steps. experiment=trajectories takes any schedule"
        )
    if "method" in ignored and config.method == "leaps":
        raise InputError(
            f"method=leaps cannot be used in experiment={config.experiment}, which needs single steps"
        )
    for override in (*config.overrides, *config.objects):
        key = key_of(override)
        is_unused_hydra_key = key.startswith(("hydra.", "hydra/")) and key not in HYDRA_KEYS_IN_USE
        if is_unused_hydra_key or key in ignored or group_of(override) in ignored:
            say(f"Note: {key} has no effect in experiment={config.experiment}.", "yellow", stderr=True)


def _plan(config: Config) -> Experiment:
    """Make the experiment, which checks the config and plans its cases."""
    try:
        experiment = experiment_class(config.experiment)(config)
        # They are saved with the run, and must not overflow only then.
        experiment.prescriptions()
    except (OverflowError, ZeroDivisionError):
        raise InputError(
            "tau, init.distance, schedule or data: a theorem's constant overflows at these values"
        ) from None
    return experiment


def _refuse_a_search_that_cannot_confirm(config: Config) -> None:
    """A search confirms its findings by commands. Refuse it at once if no command can state its claim and rule."""
    if config.experiment == "search":
        restate_claim(config, with_schedule=True)


def _with_auto_method_decided(experiment: Experiment, workers: int) -> Experiment:
    """Under method=auto, the experiment with leaps wherever they apply, if single steps would take too long."""
    config = experiment.config
    is_undecided = config.method == "auto" and config.auto_leaps is None
    if is_undecided and (_is_too_slow(experiment, workers) or _most_single_steps(experiment) > LARGEST_COUNT):
        return _plan(config.model_copy(update={"auto_leaps": True}))
    return experiment


def _is_too_slow(experiment: Experiment, workers: int) -> bool:
    return experiment.seconds_on(workers) / 60 > experiment.config.max_minutes


def _most_single_steps(experiment: Experiment) -> int:
    return max((case.problem.leaps_from or case.steps for case in experiment.cases), default=0)


def _refuse_if_too_long(experiment: Experiment, workers: int) -> None:
    """Refuse a run that would take longer than `max_minutes`, or has more single steps than can be counted."""
    if _is_too_slow(experiment, workers):
        show_preview(experiment, workers)
        seconds = experiment.seconds_on(workers)
        enough = number(SUGGESTED_LIMIT_FACTOR * seconds / 60, 2).replace(",", "")
        raise InputError(
            f"this run would take about {duration(seconds)}, over max_minutes={experiment.config.max_minutes:g}. "
            f"To go ahead pass max_minutes={enough}; or use fewer trials, a smaller problem, or a sharp schedule"
            + _advice_on_leaps(experiment)
        )
    steps = _most_single_steps(experiment)
    if steps > LARGEST_COUNT:
        raise InputError(
            f"steps: this run needs {number(steps)}, and the limit is {number(LARGEST_COUNT)}"
            + _advice_on_leaps(experiment)
        )


def _advice_on_leaps(experiment: Experiment) -> str:
    """A further sentence for a refusal: that leaps would shorten the longest case, or why they cannot."""
    if not experiment.cases or "method" in experiment.ignores:
        return ""
    longest = max(experiment.cases, key=lambda case: case.seconds)
    if longest.problem.leaps:
        return ""
    try:
        with_leaps(longest.problem, longest.steps)
    except InputError as error:
        return f". Leaps cannot shorten it: {error}"
    return ". A new run with method=leaps would approximate it"


def _conduct_and_save(experiment: Experiment, folder: RunFolder, workers: Workers) -> Outcome:
    """Simulate, judge and save, with the folder locked against other processes."""
    with folder.held(), workers.watched():
        with ProgressBar(experiment.config.experiment, experiment.seconds) as progress:
            engine = Engine(workers, folder.checkpoints, folder.owner, progress)
            outcome = experiment.conduct(engine)
        _save(folder.path, experiment, outcome)
    return outcome


def _save(folder: Path, experiment: Experiment, outcome: Outcome) -> None:
    """Write the data, then the figure, and last summary.json, which marks the run as finished."""
    prescriptions = experiment.prescriptions()
    if prescriptions:
        outcome.details["prescriptions"] = prescriptions
    outcome.write_data(folder)

    # The figure is drawn from the saved curves, as it is when the run is loaded later.
    summary = outcome.summary(experiment.config)
    trajectories = read_trajectories(folder, Summary.model_validate(summary))
    saved = Result(folder, summary, trajectories)
    try:
        save_figure(saved)
    except Halted:
        raise
    except Exception as error:
        # Whatever goes wrong in drawing, the verdicts are kept.
        summary["notes"].append(f"The figure could not be drawn ({type(error).__name__}: {error}).")
    write_json(folder / SUMMARY, summary)
