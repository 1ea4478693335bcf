"""A run's folder as the report shows it. All that may be damaged is read here, one run at a time."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from krasulina_core.errors import InputError

from .. import compatibility
from ..runners import QUESTIONS
from ..store.files import read_json
from ..store.folder import COUNTEREXAMPLES, IDENTITY, SUMMARY, TRAJECTORIES
from ..store.saved import read_summary, read_trajectories
from ..store.summary import CaseRecord, ClaimRecord, HypothesisRecord, Summary
from ..verdicts.tables import measurement_row
from ..wording import number

RELATIONS = {"<=": "≤", "<": "<", "==": "=", ">=": "≥", ">": ">"}
PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"


@dataclass(frozen=True, eq=False)
class Run:
    """Without a sound summary a run has only `troubles`. With one, its verdicts count whatever else is lost."""

    path: Path
    name: str
    troubles: list[str] = field(default_factory=list)
    unfinished: bool = False
    experiment: str = ""
    command: str = ""
    finished: str = ""
    provenance: str = ""
    summary: Summary | None = None
    cases: dict[str, str] = field(default_factory=dict)
    measurements: list[tuple[str, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    replays: dict[str, str] = field(default_factory=dict)
    png: bytes = b""

    @property
    def readable(self) -> bool:
        return bool(self.experiment)

    @property
    def question(self) -> str:
        return QUESTIONS[self.experiment]

    @property
    def state(self) -> str:
        if self.readable:
            return "damaged, but its verdicts are counted"
        return "unfinished, and left out" if self.unfinished else "damaged, and left out"


def read_run(path: Path, name: str) -> Run:
    try:
        _, summary = read_summary(path)
        run = _from_summary(path, name, summary)
    except InputError as error:
        return Run(path, name, [str(error)], unfinished=_is_unfinished(path))
    except OSError as error:
        return Run(path, name, [f"cannot read {path}: {error.strerror}"])
    except (KeyError, ValueError) as error:
        return Run(path, name, [f"{path / SUMMARY} is damaged ({type(error).__name__}: {error})"])

    # A copy such as results/reference has neither of these files, and the report needs neither.
    if (path / IDENTITY).exists() or (path / TRAJECTORIES).exists():
        try:
            read_trajectories(path, summary)
        except InputError as error:
            run.troubles.append(str(error))
    try:
        return replace(run, png=_read_png(path / f"{run.experiment}.png"))
    except InputError as error:
        return replace(run, troubles=[*run.troubles, str(error)])


def _is_unfinished(path: Path) -> bool:
    try:
        return bool(read_json(path / IDENTITY)) and not (path / SUMMARY).exists()
    except InputError:
        return False


def _from_summary(path: Path, name: str, summary: Summary) -> Run:
    if summary.experiment not in QUESTIONS:
        raise ValueError(f"there is no experiment {summary.experiment!r}")
    counterexamples = (path / COUNTEREXAMPLES).glob("*.json")
    return Run(
        path,
        name,
        experiment=summary.experiment,
        command=summary.command,
        finished=summary.finished,
        provenance=_provenance(summary),
        summary=summary.model_copy(update={"claims": [_explained(claim, path) for claim in summary.claims]}),
        cases={case: _describe(record) for case, record in summary.cases.items()},
        measurements=[measurement_row(entry) for entry in summary.measurements],
        notes=summary.notes,
        caveats=summary.caveats,
        replays={file.stem: shlex.join(["krasulina", "--replay", str(file)]) for file in counterexamples},
    )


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


def _describe(case: CaseRecord) -> str:
    steps = f" of {number(case.steps)} steps" if case.steps else ""
    return f"{case.data}; {case.setting}; {number(case.trials)} trials{steps}"


def sides(saved: HypothesisRecord) -> str:
    """The two sides of a hypothesis, where they are worth reading."""
    hypothesis, relation = saved.restored, RELATIONS[saved.relation] if saved.met else "against"
    return f"{number(hypothesis.left, 4)} {relation} {number(hypothesis.right, 4)}" * hypothesis.has_numbers


def _provenance(summary: Summary) -> str:
    parts = [f"{package} {version}" for package, version in summary.versions.items()]
    if commit := summary.commit:
        parts.append(f"commit {commit}")
    if hardware := summary.hardware:
        parts.append("{system} {machine} ({cpu}, {cores} cores)".format_map(hardware))
    return ", ".join(parts)


def _read_png(path: Path) -> bytes:
    try:
        png = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not (png.startswith(PNG_START) and png.endswith(PNG_END)):
        raise InputError(f"{path} is damaged: it is not a whole PNG")
    return png
