"""Runs and sweeps, read into what the report shows of them.

Every file that may be damaged is read here, one run at a time. Damage is kept as a sentence for the page, and is
never raised, so one bad folder cannot stop the report of the others.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from krasulina_core.errors import InputError
from krasulina_core.verification.claims import RELATION_SIGNS

from .. import compatibility
from ..figures import as_png, sweep_figure
from ..runners import QUESTIONS
from ..store.files import read_json
from ..store.folder import COUNTEREXAMPLES, IDENTITY, SUMMARY, TRAJECTORIES
from ..store.saved import read_summary, read_trajectories
from ..store.summary import CaseRecord, ClaimRecord, HypothesisRecord, Summary
from ..store.sweep_table import approximated_by, label, numbered_runs, read_table, swept_keys
from ..verdicts.tables import measurement_row, notes

# The first and the last bytes of every PNG file.
PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_END = b"IEND\xaeB`\x82"


# Runs


@dataclass(eq=False)
class ReportedRun:
    """One run's folder, as the report shows it.

    A run with no sound summary has only the first four fields. If it has one, its verdicts are counted whatever
    else is lost.
    """

    path: Path
    name: str
    # A sentence for each file that is missing or damaged.
    troubles: list[str] = field(default_factory=list)
    unfinished: bool = False

    summary: Summary | None = None
    experiment: str = ""
    command: str = ""
    finished: str = ""
    provenance: str = ""
    # Each case in words, by its name.
    cases: dict[str, str] = field(default_factory=dict)
    # The cells of each row of the table of measurements.
    measurements: list[Sequence[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    # The command that replays each counterexample, by the claim's id.
    replays: dict[str, str] = field(default_factory=dict)
    png: bytes = b""

    @property
    def readable(self) -> bool:
        """Whether the run has a sound summary."""
        return self.summary is not None

    @property
    def question(self) -> str:
        """What the run's experiment asks."""
        return QUESTIONS[self.experiment]

    @property
    def state(self) -> str:
        """For a run with troubles, the end of the sentence "This run is …"."""
        if self.readable:
            return "damaged, but its verdicts are counted"
        if self.unfinished:
            return "unfinished, and left out"
        return "damaged, and left out"


def read_run(path: Path, name: str) -> ReportedRun:
    """As much of the run in a folder as can be read, under the name that the report gives it."""
    try:
        summary = read_summary(path).typed
        run = _from_summary(path, name, summary)
    except InputError as error:
        return ReportedRun(path, name, troubles=[str(error)], unfinished=_is_unfinished(path))
    except OSError as error:
        return ReportedRun(path, name, troubles=[f"cannot read {path}: {error.strerror}"])
    except (KeyError, ValueError) as error:
        trouble = f"{path / SUMMARY} is damaged ({type(error).__name__}: {error})"
        return ReportedRun(path, name, troubles=[trouble])

    # The trajectories are read only to report damage. A copy such as results/reference leaves out both of these
    # files on purpose.
    if (path / IDENTITY).exists() or (path / TRAJECTORIES).exists():
        try:
            read_trajectories(path, summary)
        except InputError as error:
            run.troubles.append(str(error))
    try:
        run.png = _read_png(path / f"{run.experiment}.png")
    except InputError as error:
        run.troubles.append(str(error))
    return run


def _is_unfinished(path: Path) -> bool:
    """Whether a run was begun in the folder and has not ended, as opposed to being damaged."""
    try:
        identity = read_json(path / IDENTITY)
    except InputError:
        return False
    return bool(identity) and not (path / SUMMARY).exists()


def _from_summary(path: Path, name: str, summary: Summary) -> ReportedRun:
    """The run without its figure. A KeyError or a ValueError means that the summary makes no sense."""
    if summary.experiment not in QUESTIONS:
        raise ValueError(f"there is no experiment {summary.experiment!r}")
    claims = [_explained(claim, path) for claim in summary.claims]
    return ReportedRun(
        path,
        name,
        summary=summary.model_copy(update={"claims": claims}),
        experiment=summary.experiment,
        command=summary.command,
        finished=summary.finished,
        provenance=_provenance_in_words(summary),
        cases={case: _case_in_words(record) for case, record in summary.cases.items()},
        measurements=[measurement_row(measurement) for measurement in summary.measurements],
        notes=notes(summary),
        caveats=summary.caveats,
        replays=_replays(path, summary),
    )


def _replays(path: Path, summary: Summary) -> dict[str, str]:
    """The command that replays each counterexample. No command can name a claim that `run` was given as an object."""
    given = [claim.id for claim in summary.claims if claim.origin == "user" and "claim" in summary.objects]
    files = [file for file in (path / COUNTEREXAMPLES).glob("*.json") if file.stem not in given]
    return {file.stem: shlex.join(["krasulina", "--replay", str(file)]) for file in files}


def _explained(claim: ClaimRecord, folder: Path) -> ClaimRecord:
    """The claim, with an explanation of its counterexample if it was saved without one."""
    saved = claim.plain()
    if not compatibility.lacks_explanation(saved):
        return claim
    try:
        counterexample = read_json(folder / COUNTEREXAMPLES / f"{claim.id}.json")
    except InputError:
        return claim
    return claim.model_copy(update=compatibility.explanation_fields(saved, counterexample))


def _case_in_words(case: CaseRecord) -> str:
    return f"{case.data}; {case.setting}; {case.size_in_words()}"


def _provenance_in_words(summary: Summary) -> str:
    parts = [f"{package} {version}" for package, version in summary.versions.items()]
    if summary.commit:
        parts.append(f"commit {summary.commit}")
    if summary.hardware:
        parts.append("{system} {machine} ({cpu}, {cores} cores)".format_map(summary.hardware))
    return ", ".join(parts)


def _read_png(path: Path) -> bytes:
    """The bytes of a PNG file that was not cut short."""
    try:
        png = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not (png.startswith(PNG_START) and png.endswith(PNG_END)):
        raise InputError(f"{path} is damaged: it is not a whole PNG")
    return png


def hypothesis_sides(saved: HypothesisRecord) -> str:
    """The two sides of a hypothesis: "0.1 ≤ 0.25", or "0.3 against 0.25" if it is unmet. Empty for yes or no."""
    return saved.restored.sides(RELATION_SIGNS[saved.relation] if saved.met else "against")


# Sweeps


class SweepRow(NamedTuple):
    """One run in the table of a sweep. `run` is None if it has no section on the page to link to."""

    number: int
    run: ReportedRun | None
    swept_keys: str
    status: str
    note: str


@dataclass(frozen=True)
class ReportedSweep:
    """One sweep, as the report shows it. It has either a figure, or a sentence on the `trouble` that prevented one."""

    name: str
    rows: list[SweepRow]
    png: bytes = b""
    trouble: str = ""
    caption: str = sweep_figure.CAPTION


def read_sweeps(runs: Sequence[ReportedRun]) -> list[ReportedSweep]:
    """The sweeps whose runs are all among `runs`."""
    runs_by_path = {run.path: run for run in runs}
    folders = dict.fromkeys(run.path.parent for run in runs if run.path.name.isdecimal())
    sweeps = []
    for folder in folders:
        members = numbered_runs(folder).values()
        if members and all(path in runs_by_path for path in members):
            sweep = _read_sweep(folder, runs_by_path)
            # A sweep of one run compares nothing. One with no rows is damaged, and is kept in order to say so.
            if len(sweep.rows) != 1:
                sweeps.append(sweep)
    return sweeps


def _read_sweep(folder: Path, runs_by_path: Mapping[Path, ReportedRun]) -> ReportedSweep:
    name = folder.resolve().name
    try:
        table = read_table(folder)
    except InputError as error:
        return ReportedSweep(name, rows=[], trouble=str(error))

    rows = _sweep_rows(folder, table, runs_by_path)
    try:
        # The figure is drawn anew, since a sweep that was stopped has none.
        png = as_png(sweep_figure.draw(folder, table))
    except Exception as error:  # whatever goes wrong in drawing, the report is still built
        trouble = f"The figure could not be drawn ({type(error).__name__}: {error})."
        return ReportedSweep(name, rows, trouble=trouble)
    return ReportedSweep(name, rows, png=png)


def _sweep_rows(
    folder: Path, table: pd.DataFrame, runs_by_path: Mapping[Path, ReportedRun]
) -> list[SweepRow]:
    keys = swept_keys(table)
    rows = []
    for (_, cells), approximation in zip(table.iterrows(), approximated_by(table), strict=True):
        remarks = [] if pd.isna(cells["note"]) else [cells["note"]]
        if approximation:
            remarks.append(f"approximated by {approximation}")
        run = runs_by_path.get(folder / str(cells["run"]))
        row = SweepRow(
            number=cells["run"],
            run=run if run and run.readable else None,
            swept_keys=label(dict(cells[keys])),
            status=cells["status"],
            note="; ".join(remarks),
        )
        rows.append(row)
    return rows
