"""A run's config, with its top-level keys checked."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .overrides import key_of
from .section import Section, typed_path

# They say where and whether a run is made, and change none of its numbers.
VOLATILE_KEYS = ("workers", "cluster", "max_minutes", "dry_run")
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
MAX_WORKERS = 1024


@dataclass(frozen=True)
class Config:
    """`tree` holds every key; the groups in it are read by whatever is built from them."""

    tree: Section
    overrides: tuple[str, ...]
    config_dir: Path | None
    folder: Path | None
    sweep_folder: Path | None
    algorithm: str

    experiment: str
    tau: float
    delta: float
    trials: int
    steps: int | None
    seed: int
    bound_scale: float
    judge_from: int
    judge_any_algorithm: bool
    workers: int | None
    cluster: str | None
    dry_run: bool
    max_minutes: float

    @classmethod
    def read(
        cls, tree: Section, overrides: Sequence[str], config_dir: Path | None, hydra: Mapping[str, str]
    ) -> "Config":
        return cls(
            tree=tree,
            overrides=tuple(overrides),
            config_dir=config_dir,
            folder=typed_path(hydra["run"]) if hydra["run"] else None,
            sweep_folder=typed_path(hydra["sweep"]) if hydra["sweep"] else None,
            algorithm=hydra["algorithm"].replace("/", "_"),
            experiment=tree.text("experiment"),
            tau=tree.share("tau"),
            delta=tree.share("delta"),
            trials=tree.integer("trials"),
            steps=tree.integer("steps") if tree.is_set("steps") else None,
            seed=tree.integer("seed", least=0, most=math.inf),
            bound_scale=tree.positive("bound_scale"),
            judge_from=tree.integer("judge_from", least=0),
            judge_any_algorithm=tree.flag("judge_any_algorithm"),
            workers=tree.integer("workers", most=MAX_WORKERS) if tree.is_set("workers") else None,
            cluster=tree.text("cluster") if tree.is_set("cluster") else None,
            dry_run=tree.flag("dry_run"),
            max_minutes=math.inf if tree["max_minutes"] == math.inf else tree.positive("max_minutes"),
        )

    @property
    def command(self) -> str:
        """The command that makes the same run again, in a new folder."""
        kept = [each for each in self.overrides if key_of(each) not in (*FOLDER_KEYS, "workers", "cluster")]
        return shlex.join(
            ["krasulina", *(["--config-dir", str(self.config_dir)] if self.config_dir else []), *kept]
        )
