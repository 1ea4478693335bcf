"""What an experiment hands over when it ends, and how that becomes files. docs/outputs.md describes the formats."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from krasulina_core.arrays import Floats
from krasulina_core.simulation.problem import Problem
from krasulina_core.theory.registry import proof_of
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.paths import Paths

from .. import escaping
from ..config.config import Config
from .files import as_json_values, write_arrays, write_json, write_text
from .folder import CASES, COUNTEREXAMPLES, FORMAT, PROBLEM, TRAJECTORIES, TRIALS
from .problems import arrays_of, write_rows
from .provenance import provenance
from .summary import CaseRecord, ClaimRecord, Json, Measurement

# The columns with which every trajectories.csv begins, even that of a run with no case.
COLUMNS = [
    "case", "t", "mean", "mean_in_basin", "low", "high", "trials_in_basin",
    "q05", "median", "q95", "carried_by_few", "prediction",
]  # fmt: skip


@dataclass
class CaseResult:
    """All that was found on one case.

    Attributes
    ----------
    paths
        The trials, at the logged steps.
    record
        The case's entry in summary.json.
    findings
        The verdict on each claim.
    curves
        Further columns of trajectories.csv, by name.
    measurements
        The fitted rates, levels and the like.
    notes
        Sentences for the reader.
    problem
        What was simulated.
    """

    paths: Paths
    record: CaseRecord
    findings: list[Finding] = field(default_factory=list)
    curves: dict[str, Floats] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: Problem = field(kw_only=True)

    def table(self, name: str) -> pd.DataFrame:
        """The rows of trajectories.csv for this case, which is called `name`."""
        columns = self._common_columns(name)
        columns.update(self.curves)

        by_particles = self.paths.expectation
        if by_particles:
            low, high = by_particles.interval()
            columns.update(expectation=by_particles.mean, expectation_low=low, expectation_high=high)

        for finding in self.findings:
            for curve, values in finding.curves.items():
                columns[f"{curve}_{finding.claim.id}"] = values
        return pd.DataFrame(columns)

    def _common_columns(self, name: str) -> dict[str, object]:
        """The values of `COLUMNS`. The prediction is left empty, for `curves` to fill where there is one."""
        overall = self.paths.overall
        in_basin = self.paths.conditional
        low, high = in_basin.band
        q05, median, q95 = np.quantile(overall.values, [0.05, 0.5, 0.95], axis=0)
        return {
            "case": escaping.spreadsheet(name),
            "t": self.paths.t,
            "mean": overall.mean,
            "mean_in_basin": in_basin.mean,
            "low": low,
            "high": high,
            "trials_in_basin": in_basin.count,
            "q05": q05,
            "median": median,
            "q95": q95,
            "carried_by_few": in_basin.carried_by_few,
            "prediction": np.nan,
        }

    def trials(self) -> dict[str, object]:
        """The arrays of this case's trials.npz."""
        paths = self.paths
        return {"t": paths.t, "distance": paths.distance, "exit_step": paths.exit_step, **paths.others}


@dataclass
class Outcome:
    """All that was found in one run.

    Attributes
    ----------
    cases
        The simulated cases, by name.
    search_verdicts
        The verdicts that a search for counterexamples gave. They belong to no case.
    notes
        Sentences for the reader, about the run as a whole.
    details
        What only this experiment has.
    counterexamples
        The contents of each counterexample's file, by the claim's id.
    """

    cases: dict[str, CaseResult] = field(default_factory=dict)
    search_verdicts: list[ClaimRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: Json = field(default_factory=dict)
    counterexamples: dict[str, Json] = field(default_factory=dict)

    def write_data(self, folder: Path) -> None:
        """Write the trajectories, trials, problems and counterexamples: all but the figures and the summary."""
        tables = [case.table(name) for name, case in self.cases.items()]
        if any(case.record.approximation for case in self.cases.values()):
            for table, case in zip(tables, self.cases.values(), strict=True):
                table["simulated_by"] = case.record.approximation or "steps"
        trajectories = pd.concat(tables) if tables else pd.DataFrame(columns=COLUMNS)
        write_text(folder / TRAJECTORIES, trajectories.to_csv(index=False, lineterminator="\n"))
        for name, case in self.cases.items():
            write_arrays(folder / CASES / name / TRIALS, case.trials())
            write_arrays(folder / CASES / name / PROBLEM, arrays_of(case.problem, case.paths.t))
        if self.cases:
            write_rows(folder, next(iter(self.cases.values())).problem.law)
        for claim_id, counterexample in self.counterexamples.items():
            write_json(folder / COUNTEREXAMPLES / f"{claim_id}.json", counterexample)

    def summary(self, config: Config) -> Json:
        """The contents of summary.json, as plain JSON values."""
        claims: list[ClaimRecord] = []
        measurements: list[Measurement] = []
        notes = list(self.notes)
        for name, case in self.cases.items():
            for finding in case.findings:
                proof = proof_of(finding.claim, case.record.algorithm, config.bound_scale)
                claims.append(ClaimRecord.of(finding, name, proof))
            of_its_case = {"method": case.record.method, "approximation": case.record.approximation}
            measurements += [fit.model_copy(update=of_its_case) for fit in case.measurements]
            notes += case.notes
        claims += self.search_verdicts

        summary = {
            "format": FORMAT,
            "experiment": config.experiment,
            "command": config.command,
            "overrides": config.repeating_overrides,
            "objects": {group: given.written for group, given in config.objects.items()},
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "claims": [claim.plain() for claim in claims],
            "measurements": [measurement.plain() for measurement in measurements],
            # Several cases may give the same note, which is saved once.
            "notes": list(dict.fromkeys(notes)),
            "caveats": config.caveats,
            "cases": {name: case.record.plain() for name, case in self.cases.items()},
            "details": self.details,
            "config": config.tree,
            **provenance(),
        }
        return dict(as_json_values(summary))
