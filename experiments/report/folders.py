"""Which run folders a report covers, and what it calls them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from krasulina_core.errors import InputError

from ..store.folder import IDENTITY, RESULTS, SUMMARY, TRAJECTORIES

PAGE = "report.html"
MARKS = (SUMMARY, IDENTITY, TRAJECTORIES)
NOT_NEW = ("reference", "report")


def find_runs(given: Sequence[Path]) -> dict[Path, str]:
    """Each folder once, with a short name. A given folder with no run stays in, to be listed as such."""
    roots = [path.expanduser() for path in given] or _newest()
    for root in roots:
        if not os.path.isdir(root):  # noqa: PTH112  Path.is_dir raises on a name that is too long
            cause = "is not a folder" if os.path.lexists(root) else "does not exist"
            raise InputError(f"--report: {root} {cause}. Name a run's folder, or a folder of runs")
    below = {root: _runs_in(root) for root in roots}
    if not any(below.values()):
        where = ", ".join(map(str, given)) or f"{RESULTS}/"
        raise InputError(
            f"--report: there is no run in {where}. Make one, for example with make reproduce-theorem1, "
            "or name the folder of one"
        )
    folders: dict[Path, Path] = {}
    for root, runs in below.items():
        for run in runs or [root]:
            folders.setdefault(run.resolve(), run)
    common = os.path.commonpath([real.parent for real in folders])
    return {path: str(real.relative_to(common)) for real, path in folders.items()}


def _newest() -> list[Path]:
    newest = []
    for group in _folders_in(RESULTS):
        if group.name in NOT_NEW:
            continue
        # hydra.run.dir=results/mine puts a run, or a suite and its report, one level higher than usual.
        whole = _marks(group) or (group / PAGE).exists()
        written = {
            folder: max(times)
            for folder in ([group] if whole else _folders_in(group))
            if (times := [mark.stat().st_mtime for run in _runs_in(folder) for mark in _marks(run)])
        }
        if written:
            newest.append(max(written, key=lambda folder: (written[folder], folder.name)))
    return newest


def _runs_in(root: Path) -> list[Path]:
    runs, seen = [], set()
    for name, folders, files in os.walk(root, followlinks=True):
        if (real := Path(name).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((each for each in folders if not each.startswith(".")), key=_by_number)
        if any(mark in files for mark in MARKS):
            runs.append(Path(name))
    return runs


def _marks(folder: Path) -> list[Path]:
    return [path for mark in MARKS for path in folder.glob(mark) if path.exists()]


def _folders_in(parent: Path) -> list[Path]:
    return sorted(parent.glob("*/"))


def _by_number(name: str) -> str:
    """The runs of a sweep are numbered, and 10 comes after 9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
