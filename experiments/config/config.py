"""A run's config, with its top-level keys checked."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, InstanceOf

from krasulina_core.simulation.advance import LOGGED_PER_SCALE

from .keys import AnyNumberOf, BatchSize, Count, Keys, Positive, Several, Share, Step, Text, Whole
from .objects import Given, Objects, python_call
from .overrides import key_of

# These keys say on which machines, and whether, a run is made. They may change when it is resumed.
VOLATILE_KEYS = ("workers", "cluster", "max_minutes", "dry_run")
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
MAX_WORKERS = 1024

Method = Literal["auto", "steps", "leaps"]
GroupKeys = TypeVar("GroupKeys", bound=Keys)


class Config(Keys):
    """The settings of one run, as `compose` makes them.

    The top-level keys are fields, and docs/configuration.md describes them. The keys of a group, such as `data`,
    are checked by the code that builds something from them, with `group`.
    """

    # Every key with its value, as nested dicts, and with interpolations resolved.
    tree: dict[str, Any]
    # The overrides as they were typed. A user's experiment file can set keys too, so they are not the whole story.
    overrides: tuple[str, ...]
    # The option chosen for each group, as in `algorithm=NAME`. One in a subfolder has a / in its name.
    choices: dict[str, str]
    # What `run` was given in place of a group, by the group's name.
    objects: dict[str, InstanceOf[Given]]
    # The folders that the user has named, by --config-dir, hydra.run.dir and hydra.sweep.dir.
    config_dir: Path | None
    folder: Path | None
    sweep_folder: Path | None
    # A limit on the random starts that are drawn, for a plan that is only to be shown or refused.
    most_starts: int | None = None
    # What method=auto has decided: True if single steps would take too long, and None until that is known.
    auto_leaps: bool | None = None
    # What this run cannot show, because a quick suite has shortened it. It is saved with the run.
    caveats: tuple[str, ...] = ()

    # The top-level keys.
    experiment: Text
    tau: Share
    delta: Share
    trials: Count
    steps: Annotated[Step, Field(ge=1)] | None
    batch: BatchSize | None = None  # None if it was not chosen, which means 1 unless a claim brings its own
    seed: Whole
    metrics: AnyNumberOf[Text]
    method: Method
    bound_scale: Positive
    judge_from: Step
    judge_any_algorithm: bool
    parameters: dict[str, float]
    # Only experiment=trajectories has `judge`, `exact` and `logged`.
    judge: Several[Text] | None = None
    exact: bool = False
    logged: Annotated[Count, Field(le=LOGGED_PER_SCALE)] = LOGGED_PER_SCALE
    check_leaps: bool = False  # only in experiment=theorem2
    workers: Annotated[Count, Field(le=MAX_WORKERS)] | None
    cluster: Text | None
    dry_run: bool
    max_minutes: Annotated[float, Field(gt=0, allow_inf_nan=True)]

    @property
    def options(self) -> dict[str, str]:
        """The `choices` with _ in place of /, so that each can name a case, a column or a file."""
        return {group: option.replace("/", "_") for group, option in self.choices.items()}

    def group(self, name: str, keys: type[GroupKeys]) -> GroupKeys:
        """The values of the group `name`, checked against the fields of `keys`."""
        return keys.read(self.tree.get(name), name)

    def with_caveats(self, caveats: Sequence[str]) -> Self:
        return self.model_copy(update={"caveats": tuple(caveats)})

    def command_with(self, overrides: list[str], objects: Objects) -> str:
        """A shell command with this run's --config-dir and these overrides; or a call of `run`, if it takes objects."""
        if objects:
            return python_call(overrides, self.config_dir, objects)
        words = ["krasulina"]
        if self.config_dir is not None:
            words += ["--config-dir", str(self.config_dir)]
        return shlex.join([*words, *overrides])

    @property
    def repeating_overrides(self) -> list[str]:
        """The overrides that make the same run again, in a new folder."""
        left_out = (*FOLDER_KEYS, "workers", "cluster")
        return [override for override in self.overrides if key_of(override) not in left_out]

    @property
    def command(self) -> str:
        """The command, or the call of `run`, that makes the same run again."""
        return self.command_with(self.repeating_overrides, self.objects)
