"""A finished run, read back and checked for damage. Figures, tables and the report know a run only in this form."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import ValidationError

from krasulina_core.arrays import Floats, step_array
from krasulina_core.errors import InputError

from .. import escaping
from .files import read_arrays, read_json
from .folder import CASES, FORMAT, IDENTITY, SUMMARY, TRAJECTORIES, TRIALS
from .summary import Json, Summary

# The types of the columns of trajectories.csv that do not hold floats, but for t.
NOT_FLOATS = {"case": "str", "trials_in_basin": "int64", "carried_by_few": "bool", "simulated_by": "str"}


@dataclass(frozen=True, eq=False, repr=False)
class SavedRun:
    """The files of a finished run. `Result` adds a figure and a printed form, and documents the attributes."""

    path: Path
    summary: Json
    trajectories: pd.DataFrame

    @cached_property
    def typed(self) -> Summary:
        """`summary` as typed records, with what an earlier version did not save filled in. It is internal."""
        return Summary.model_validate(self.summary)

    @property
    def claims(self) -> list[Json]:
        """The verdicts: a dict for each claim on each case, as in `summary["claims"]`.

        Each has the claim's `id`, the `case`, the `verdict` and the `evidence` for it, a `note` with the reason, the
        `hypotheses`, and the `numbers` behind the verdict. `proof` is the name of the claim's theorem in proofs/, or
        None if it is not proved there. docs/outputs.md lists every field.

        Examples
        --------
        >>> from krasulina_experiments import run
        >>> result = run("theorem1", ["schedule=constant", "schedule.eta=2", "steps=5", "trials=8"])
        >>> claim = result.claims[0]
        >>> claim["id"], claim["case"], claim["verdict"]
        ('theorem1', 'main', 'not_applicable')
        >>> claim["proof"]  # It is proved, though this run's step is too large for it.
        'theorem1'
        """
        return list(self.summary["claims"])

    def curves(self, case: str) -> pd.DataFrame:
        """The rows of `trajectories` for one case.

        Parameters
        ----------
        case : str
            The name of a case, which is a key of `summary["cases"]`. A run of one problem calls it "main".

        Returns
        -------
        pandas.DataFrame
            A row for each logged step, in order. It is empty if there is no such case.

        Examples
        --------
        >>> from krasulina_experiments import run
        >>> result = run("trajectories", ["steps=3", "trials=8"])
        >>> result.curves("main")["t"].tolist()
        [0, 1, 2, 3]
        """
        return self.trajectories[self.trajectories["case"] == case]

    def distances(self, case: str) -> Floats:
        """The error Δ of each trial of a case at each logged step, read from the case's trials.npz.

        Parameters
        ----------
        case : str
            The name of a case, which is a key of `summary["cases"]`. A run of one problem calls it "main".

        Returns
        -------
        ndarray of shape (trials, logged steps)
            Its columns are the steps `curves(case)["t"]`. A trial goes on after it leaves the basin, and is NaN
            once it has overflowed.

        Raises
        ------
        ValueError
            If there is no such case, or its file is missing or damaged.

        Examples
        --------
        >>> from krasulina_experiments import run
        >>> result = run("trajectories", ["steps=5", "trials=8"])
        >>> result.distances("main").shape
        (8, 6)
        """
        return read_arrays(self.path / CASES / case / TRIALS)["distance"]


class SavedSummary(NamedTuple):
    """A summary.json in two forms: exactly as it was written, and as typed records that are brought up to date."""

    written: Json
    typed: Summary


def read_summary(folder: Path) -> SavedSummary:
    """The summary of the run in a folder. A missing, unfinished or damaged run is an `InputError`."""
    path = folder / SUMMARY
    if not path.exists():
        if (folder / IDENTITY).exists():
            raise InputError(f"{folder} is unfinished: repeat its command with this hydra.run.dir to resume")
        raise InputError(f"{folder} is not the folder of a run: it has no {SUMMARY}")

    written = read_json(path)
    if written.get("format") != FORMAT:
        raise InputError(
            f"{folder} has format {written.get('format')}, and this version reads format {FORMAT}"
        )
    try:
        return SavedSummary(written, Summary.model_validate(written))
    except ValidationError as error:
        first_fault = error.errors()[0]
        field = ".".join(map(str, first_fault["loc"]))
        raise InputError(f"{path} is damaged at {field}: {first_fault['msg']}") from None


def read_trajectories(folder: Path, summary: Summary) -> pd.DataFrame:
    """The trajectories.csv of the run in a folder, checked against its summary for rows that were lost."""
    path = folder / TRAJECTORIES
    try:
        table = _parse_trajectories(path.read_bytes())
        last_steps = table.groupby("case")["t"].max().to_dict()
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged ({error})") from None
    if last_steps != {name: float(case.steps) for name, case in summary.cases.items()}:
        raise InputError(f"{path} is damaged: it does not reach the last step of every case")
    return table


def _parse_trajectories(content: bytes) -> pd.DataFrame:
    if not content.endswith(b"\n"):
        raise ValueError("its last line is cut short")
    # Floats are read as text and then converted, because the parser of pandas 2 may change their last digit.
    types = defaultdict(lambda: "object", NOT_FLOATS)
    # Only an empty cell is missing. By default pandas would also take a case named "null" or "NA" for one.
    table = pd.read_csv(BytesIO(content), dtype=types, keep_default_na=False, na_values=[""])
    table = table.astype({column: "float64" for column in table if column not in NOT_FLOATS})
    if table["t"].isna().any():
        raise ValueError("a row has no t")
    table["case"] = (
        table["case"].map(escaping.from_spreadsheet, na_action="ignore").astype(table["case"].dtype)
    )
    table["t"] = step_array(table["t"].to_numpy())
    return table
