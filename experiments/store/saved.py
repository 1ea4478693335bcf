"""A saved run, read back. Figures, tables and the report know a run only in this form."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .files import read_arrays, read_json
from .folder import CASES, FORMAT, IDENTITY, SUMMARY, TRAJECTORIES
from .summary import Json, Summary

NOT_FLOATS = {"case": "str", "t": "int64", "trials_in_basin": "int64", "carried_by_few": "bool"}


@dataclass(frozen=True, eq=False, repr=False)
class SavedRun:
    path: Path
    summary: Json
    trajectories: pd.DataFrame

    @cached_property
    def typed(self) -> Summary:
        return Summary.model_validate(self.summary)

    @property
    def claims(self) -> list[Json]:
        return list(self.summary["claims"])

    def curves(self, case: str) -> pd.DataFrame:
        """The rows of `trajectories` for one case."""
        return self.trajectories[self.trajectories["case"] == case]

    def distances(self, case: str) -> Floats:
        """Δ for each trial of a case, at each logged time."""
        return read_arrays(self.path / CASES / case / "trials.npz")["distance"]


def read_summary(folder: Path) -> tuple[Json, Summary]:
    """As it was saved, and typed."""
    if not (folder / SUMMARY).exists():
        if (folder / IDENTITY).exists():
            raise InputError(f"{folder} is unfinished: repeat its command with this hydra.run.dir to resume")
        raise InputError(f"{folder} is not the folder of a run: it has no {SUMMARY}")
    summary = read_json(folder / SUMMARY)
    if summary.get("format") != FORMAT:
        raise InputError(
            f"{folder} has format {summary.get('format')}, and this version reads format {FORMAT}"
        )
    try:
        return summary, Summary.model_validate(summary)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{folder / SUMMARY} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from None


def read_trajectories(folder: Path, summary: Summary) -> pd.DataFrame:
    path = folder / TRAJECTORIES
    try:
        content = path.read_bytes()
        if not content.endswith(b"\n"):
            raise ValueError("its last line is cut short")
        # Floats are read as text, because the parser of pandas 2 may change their last digit.
        table = pd.read_csv(
            BytesIO(content),
            dtype=defaultdict(lambda: "object", NOT_FLOATS),
            keep_default_na=False,
            na_values=[""],
        )
        table = table.astype({name: "float64" for name in table if name not in NOT_FLOATS})
        last_steps = table.groupby("case")["t"].max().to_dict()
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged ({error})") from None
    if last_steps != {name: case.steps for name, case in summary.cases.items()}:
        raise InputError(f"{path} is damaged: it does not reach the last step of every case")
    return table
