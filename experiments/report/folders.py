"""Which folders of runs a report covers, and what it calls them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from krasulina_core.errors import InputError

from ..store.folder import IDENTITY, RESULTS, SUMMARY, TRAJECTORIES

PAGE = "report.html"
# Any one of these makes a folder a run's, so that a run which has lost the others is still found, and listed.
RUN_FILES = (SUMMARY, IDENTITY, TRAJECTORIES)
# The folders under results/ that hold no runs of the user's: the checkout's own results, and earlier reports.
NOT_USERS_RUNS = ("reference", "report")
# Numbers in names are padded to this many digits for sorting.
SORTED_DIGITS = 20


def find_runs(given: Sequence[Path]) -> dict[Path, str]:
    """The folders of the runs in or under the `given` folders, each once and with a short name.

    With none given, the newest under results/ are taken. A given folder that holds no run is returned too, so that
    the report can say so; but if no folder holds one, that is an `InputError`.
    """
    roots = [path.expanduser() for path in given] if given else _newest_folders()
    for root in roots:
        _check_is_folder(root)

    runs_by_root = {root: _runs_under(root) for root in roots}
    if not any(runs_by_root.values()):
        where = ", ".join(map(str, given)) if given else f"{RESULTS}/"
        raise InputError(
            f"--report: there is no run in {where}. Make one, for example with make reproduce-theorem1, "
            "or name the folder of one"
        )

    folders = []
    for root, runs in runs_by_root.items():
        folders += runs if runs else [root]
    return _with_short_names(folders)


def _check_is_folder(path: Path) -> None:
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long
        cause = "is not a folder" if os.path.lexists(path) else "does not exist"
        raise InputError(f"--report: {path} {cause}. Name a run's folder, or a folder of runs")


def _with_short_names(folders: Sequence[Path]) -> dict[Path, str]:
    """Name each folder by its path from the nearest folder above them all. One that is listed twice is kept once."""
    by_real_path: dict[Path, Path] = {}
    for folder in folders:
        by_real_path.setdefault(folder.resolve(), folder)
    common = os.path.commonpath([real.parent for real in by_real_path])
    return {folder: str(real.relative_to(common)) for real, folder in by_real_path.items()}


def _runs_under(root: Path) -> list[Path]:
    """The folders of runs at any depth under `root`, itself included. Hidden folders are passed over."""
    runs = []
    visited = set()
    for name, subfolders, files in os.walk(root, followlinks=True):
        folder = Path(name)
        # Links may lead to one folder twice, or round in a loop. os.walk enters only what is left in `subfolders`.
        if folder.resolve() in visited:
            subfolders.clear()
            continue
        visited.add(folder.resolve())
        visible = [subfolder for subfolder in subfolders if not subfolder.startswith(".")]
        subfolders[:] = sorted(visible, key=_natural_order)

        if any(file in files for file in RUN_FILES):
            runs.append(folder)
    return runs


def _natural_order(name: str) -> str:
    """A key that sorts numbers in names by their value, so that run 10 of a sweep comes after run 9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(SORTED_DIGITS), name)


def _newest_folders() -> list[Path]:
    """For each experiment or suite under results/, the folder in which a run was written last."""
    newest = []
    for group in _subfolders(RESULTS):
        if group.name in NOT_USERS_RUNS:
            continue
        # hydra.run.dir=results/mine puts a run, or a suite and its report, one level higher than usual.
        named_by_user = bool(_run_files_in(group)) or (group / PAGE).exists()
        candidates = [group] if named_by_user else _subfolders(group)

        last_written = {}
        for folder in candidates:
            times = _times_written(folder)
            if times:
                last_written[folder] = max(times)
        if last_written:
            newest.append(max(last_written, key=lambda folder: (last_written[folder], folder.name)))
    return newest


def _times_written(folder: Path) -> list[float]:
    """When the files of the runs under a folder were last changed."""
    return [file.stat().st_mtime for run in _runs_under(folder) for file in _run_files_in(run)]


def _run_files_in(folder: Path) -> list[Path]:
    # glob finds nothing in a folder that may not be read, where `exists` alone would raise. It may find a broken link.
    return [path for name in RUN_FILES for path in folder.glob(name) if path.exists()]


def _subfolders(parent: Path) -> list[Path]:
    return sorted(parent.glob("*/"))
