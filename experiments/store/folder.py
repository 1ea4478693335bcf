"""Choosing a run's folder, and taking it without harming what is there."""

import errno
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from krasulina_core.errors import InputError

from .files import read_json, strict, write_json

RESULTS = Path("results")
FORMAT = 1
SUMMARY, TRAJECTORIES, IDENTITY, CHECKPOINTS = "summary.json", "trajectories.csv", "run.json", "checkpoints"
CASES, COUNTEREXAMPLES, LOCK = "cases", "counterexamples", ".lock"
TRIALS = "trials.npz"
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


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


@dataclass(frozen=True)
class Identity:
    """`files` has a digest of each file that the run reads. `keys_at_default` is slow, and seldom needed."""

    version: str
    config: Mapping[str, Any]
    files: Mapping[str, str]
    keys_at_default: Callable[[], Collection[str]]


class RunFolder:
    """`run.json` is written first and says whose folder it is; `summary.json` is written last."""

    def __init__(self, path: Path, identity: Identity) -> None:
        self.path, self.checkpoints = path, path / CHECKPOINTS
        self._identity = identity

    @property
    def finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    @property
    def owner(self) -> str:
        """A digest of run.json as first written: steps=1e6 may be resumed as steps=1000000."""
        return hashlib.sha256(json.dumps(read_json(self.path / IDENTITY)).encode()).hexdigest()

    def check(self) -> None:
        """Refuse a folder that holds something else, or is in use. Nothing is written."""
        with _writable(self.path):
            self._check_contents()
            if (self.path / LOCK).exists():
                self._lock().release()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock of one that is killed."""
        with _writable(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            lock = self._lock()
        try:
            self._check_contents()
            if not (self.path / IDENTITY).exists():
                own = self._identity
                record = {"format": FORMAT, "version": own.version, "config": own.config, "files": own.files}
                write_json(self.path / IDENTITY, record)
            yield
            shutil.rmtree(self.checkpoints, ignore_errors=True)
        finally:
            lock.release()
        (self.path / LOCK).unlink(missing_ok=True)

    def _lock(self) -> FileLock:
        # A soft lock would outlive a process that is killed, and bar its run from resuming.
        lock = FileLock(self.path / LOCK, fallback_to_soft=False)
        try:
            # Long enough to outlast another process that is only checking.
            lock.acquire(timeout=0.2)
        except Timeout:
            raise _refusal(self.path, "is being written by another process") from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            raise InputError(
                f"hydra.run.dir: the file system of {self.path} cannot lock files ({error.strerror}), as some "
                "network drives cannot. Name a folder on a local disk"
            ) from None
        return lock

    def _check_contents(self) -> None:
        if cause := self._mismatch() if (self.path / IDENTITY).exists() else self._in_the_way():
            raise _refusal(self.path, cause)

    def _in_the_way(self) -> str | None:
        """A file that a run would overwrite."""
        figures = [f"{self._identity.config['experiment']}.{suffix}" for suffix in ("png", "pdf")]
        for name in SUMMARY, TRAJECTORIES, CASES, CHECKPOINTS, COUNTEREXAMPLES, *figures:
            if (self.path / name).exists():
                return f"holds {name} but no {IDENTITY}"
        return None

    def _mismatch(self) -> str | None:
        found, own = read_json(self.path / IDENTITY), self._identity
        if isinstance(found.get("format"), int) and found["format"] > FORMAT:
            return f"holds a run of format {found['format']}, which needs a newer version of this package"
        if not _is_identity(found):
            return f"holds a {IDENTITY} that this package did not write"
        there, here = flattened(found["config"]), flattened(strict(own.config))
        if found.get("version") != own.version:
            # A key that was added since changes nothing while it has its default value.
            there = {key: here[key] for key in own.keys_at_default() if key in here} | there
        # The experiment is compared first: where it differs, that explains the other differences.
        for key in "experiment", *here, *there:
            if there.get(key) != here.get(key):
                return f"holds a run with another config: {key} is {there.get(key)} there and {here.get(key)} here"
        for key, digest in own.files.items():
            if found["files"].get(key) != digest:
                return f"holds a run whose file at {key} has changed since"
        return None


def settings_of_another_version(path: Path, version: str) -> dict[str, Any]:
    """By dotted key, the config of the run in a folder, if another version began it; else nothing."""
    with _writable(path):
        found = read_json(path / IDENTITY) if (path / IDENTITY).exists() else {}
    return flattened(found["config"]) if _is_identity(found) and found.get("version") != version else {}


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A config's values by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _is_identity(found: Mapping[str, Any]) -> bool:
    parts = found.get("config"), found.get("files")
    return found.get("format") == FORMAT and all(isinstance(part, dict) for part in parts)


def refuse_single_run(path: Path) -> None:
    """A sweep or a suite must not put its runs inside another run."""
    with _writable(path):
        if (path / IDENTITY).exists():
            raise _refusal(path, "holds a single run")


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(f"hydra.run.dir: {path} {cause}. It was left as it is; choose another folder")


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"hydra.run.dir: cannot write in {path} ({error.strerror}). Name another folder"
        ) from None
