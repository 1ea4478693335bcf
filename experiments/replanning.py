"""The problem of a case whose run kept no arrays, as versions 0.1.0 and 0.2.0 did not.

The saved keys fix the law, the start and the schedule, so the case is planned again from them. Nothing is simulated,
and no file of the user's is read or run: it may have changed since. A case that would need one is refused.
"""

import shlex
from functools import partial
from pathlib import Path

from krasulina_core.errors import InputError

from .config.compose import compose
from .config.config import Config
from .config.data import build_law
from .config.overrides import group_of
from .execution.case import Case
from .judging import describe
from .runners import experiment_class
from .store.problems import Problem, Unsaved, arrays_of
from .store.summary import Json, Summary

# The groups and keys that state a problem in the command that a search printed.
KEYS_OF_A_PROBLEM = ("data", "init", "schedule", "tau", "delta", "steps", "seed")
# The problem depends on none of these, and they may name a user's code.
GROUPS_LEFT_OUT = ("claim", "algorithm", "judge")


def replanned_problem(folder: Path, summary: Summary, name: str) -> Problem:
    """The problem of the case with this name. If it cannot be had, the error gives the command that saves it."""
    command = _command_of(summary, name)
    try:
        config = _config_of_a_search(command) if summary.experiment == "search" else _saved_config(summary)
        case = _planned_case(config, "main" if summary.experiment == "search" else name)
    except InputError:
        raise InputError(
            f"{folder} holds no arrays of its problems, and its keys alone do not give them. "
            f"To have them, run it again:\n{command}"
        ) from None
    record = describe(case).model_copy(update={"steps": summary.cases[name].steps})
    unsaved = Unsaved(partial(build_law, config))
    return Problem(folder, name, record, arrays_of(case.problem, case.times), unsaved)


def _command_of(summary: Summary, name: str) -> str:
    """The command of the whole run; or for a search, that of the one problem."""
    of_problem = [claim.numbers.get("command") for claim in summary.claims if claim.case == name]
    return next(filter(None, of_problem), summary.command)


def _config_of_a_search(command: str) -> Config:
    keys = [word for word in shlex.split(command) if "=" in word and group_of(word) in KEYS_OF_A_PROBLEM]
    return compose(["experiment=trajectories", *keys])


def _saved_config(summary: Summary) -> Config:
    """The saved keys, with the default of any that was added since."""
    saved: Json = {key: value for key, value in summary.config.items() if key not in GROUPS_LEFT_OUT}
    reads_a_file = "_target_" in saved["data"] | saved["schedule"] or saved["data"].get("kind") == "file"
    # A comparison chooses its steps by simulating.
    if reads_a_file or summary.experiment == "compare":
        raise InputError("the keys do not fix the problem")
    defaults = compose([f"experiment={summary.experiment}"])
    tree = defaults.tree | saved
    return Config.read({**dict(defaults), **tree, "tree": tree})


def _planned_case(config: Config, name: str) -> Case:
    for case in experiment_class(config.experiment)(config).cases:
        if case.name == name:
            return case
    raise InputError(f"no case {name} is planned")
