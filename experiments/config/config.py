"""A run's config, with its top-level keys checked."""

import shlex
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from .keys import AnyNumberOf, Count, Keys, Positive, Several, Share, Text, Whole
from .overrides import key_of

# They say where and whether a run is made, and change none of its numbers.
VOLATILE_KEYS = ("workers", "cluster", "max_minutes", "dry_run")
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
MAX_WORKERS = 1024

Group = TypeVar("Group", bound=Keys)


class Config(Keys):
    """`tree` holds every key; the groups in it are read by whatever is built from them.

    `options` has the name of the option chosen for each group, as in `algorithm=NAME`. `most_starts` is no key: it
    limits the random starts that are drawn for a plan which is only to be shown or refused.
    """

    tree: dict[str, Any]
    overrides: tuple[str, ...]
    options: dict[str, str]
    config_dir: Path | None
    folder: Path | None
    sweep_folder: Path | None
    most_starts: int | None = None
    # What this run cannot show, because a quick suite has shortened it. It is saved with the run.
    caveats: tuple[str, ...] = ()

    experiment: Text
    tau: Share
    delta: Share
    trials: Count
    steps: Count | None
    seed: Whole
    metrics: AnyNumberOf[Text]
    bound_scale: Positive
    judge_from: Annotated[Whole, Field(le=2**53)]
    judge_any_algorithm: bool
    # Only experiment=trajectories has these two.
    judge: Several[Text] | None = None
    exact: bool = False
    workers: Annotated[Count, Field(le=MAX_WORKERS)] | None
    cluster: Text | None
    dry_run: bool
    max_minutes: Annotated[float, Field(gt=0, allow_inf_nan=True)]

    def group(self, name: str, keys: type[Group]) -> Group:
        return keys.read(self.tree.get(name), name)

    def command_with(self, overrides: list[str]) -> str:
        folder = ["--config-dir", str(self.config_dir)] if self.config_dir else []
        return shlex.join(["krasulina", *folder, *overrides])

    @property
    def command(self) -> str:
        """The command that makes the same run again, in a new folder."""
        left_out = (*FOLDER_KEYS, "workers", "cluster")
        return self.command_with([each for each in self.overrides if key_of(each) not in left_out])
