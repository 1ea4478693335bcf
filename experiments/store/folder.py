"""Choosing a run's folder, and taking it without harming what is there."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from krasulina_core.errors import InputError

from .files import read_json, strict, write_json

RESULTS = Path("results")
FORMAT = 1
SUMMARY, TRAJECTORIES, IDENTITY, CHECKPOINTS = "summary.json", "trajectories.csv", "run.json", "checkpoints"
CASES, COUNTEREXAMPLES = "cases", "counterexamples"


class Destination:
    """A folder that the user named, or else a new one under results/, made when it is first needed."""

    def __init__(self, named: Path | None) -> None:
        self.path = named

    def resolve(self, name: str) -> Path:
        if self.path is None:
            with _writable(parent := RESULTS / name):
                parent.mkdir(parents=True, exist_ok=True)
                unique = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d_%H-%M-%S}_", dir=parent))
                unique.chmod(parent.stat().st_mode)
            self.path = parent / unique.name
        return self.path


class RunFolder:
    """`run.json` is written first and says whose folder it is; `summary.json` is written last."""

    def __init__(self, path: Path, identity: Mapping[str, Any]) -> None:
        self.path, self.checkpoints = path, path / CHECKPOINTS
        self._identity = strict({"format": FORMAT, **identity})
        self.owner = hashlib.sha256(json.dumps(self._identity, sort_keys=True).encode()).hexdigest()

    @property
    def finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    def check(self) -> None:
        """Refuse a folder that holds something else. Nothing is written."""
        if not (self.path / IDENTITY).exists():
            experiment = self._identity["config"]["experiment"]
            names = (
                SUMMARY,
                TRAJECTORIES,
                CASES,
                CHECKPOINTS,
                COUNTEREXAMPLES,
                f"{experiment}.png",
                f"{experiment}.pdf",
            )
            if taken := [name for name in names if (self.path / name).exists()]:
                raise self._refusal(f"holds {taken[0]} but no {IDENTITY}")
            return
        found = read_json(self.path / IDENTITY)
        if found.get("format") != FORMAT or not all(
            isinstance(found.get(key), dict) for key in ("config", "files")
        ):
            raise self._refusal(f"holds a {IDENTITY} that this version did not write")
        if difference := _difference(found["config"], self._identity["config"]):
            raise self._refusal(f"holds a run with another config: {difference}")
        for key, digest in self._identity["files"].items():
            if found["files"].get(key) != digest:
                raise self._refusal(f"holds a run whose file at {key} has changed since")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock of one that is killed."""
        lock = FileLock(self.path / ".lock")
        with _writable(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise self._refusal("is being written by another process") from None
        try:
            self.check()
            if not (self.path / IDENTITY).exists():
                write_json(self.path / IDENTITY, self._identity)
            yield
        finally:
            lock.release()
        shutil.rmtree(self.checkpoints, ignore_errors=True)
        Path(lock.lock_file).unlink(missing_ok=True)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"hydra.run.dir: {self.path} {cause}. It was left as it is; choose another folder")


def _difference(there: Mapping[str, Any], here: Mapping[str, Any], prefix: str = "") -> str | None:
    for key in {**here, **there}:
        old, new = there.get(key), here.get(key)
        if isinstance(old, dict) and isinstance(new, dict) and old != new:
            return _difference(old, new, f"{prefix}{key}.")
        if old != new:
            return f"{prefix}{key} is {old} there and {new} here"
    return None


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"hydra.run.dir: cannot write in {path} ({error.strerror}). Name another folder"
        ) from None
