"""Choosing a run's folder, and taking it without harming what is there.

Two files give the state of a folder. run.json is written first, and identifies the run that owns the folder.
summary.json is written last, and marks the run as finished.

    the folder holds                       a run that is sent there
    none of a run's files                  begins
    run.json of the same run               resumes from the checkpoints
    the same, and summary.json             is not repeated
    run.json of another run                is refused
    a run's files, but no run.json         is refused

While a run is being made, a lock on the file .lock keeps every other process out.
"""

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

from .files import as_json_values, read_json, write_json

# Where new folders are made, relative to the working folder.
RESULTS = Path("results")
# The version of the formats of all a run's files. Adding a field does not raise it.
FORMAT = 1

# The files and folders of a run.
IDENTITY = "run.json"
SUMMARY = "summary.json"
TRAJECTORIES = "trajectories.csv"
CASES = "cases"
TRIALS = "trials.npz"  # in the folder of each case, as is the next
PROBLEM = "problem.npz"
ROWS = "rows.npz"  # beside the folders of the cases, which all have the same data set
COUNTEREXAMPLES = "counterexamples"
CHECKPOINTS = "checkpoints"
LOCK = ".lock"

# Long enough to outlast another process that holds the lock only to check the folder.
LOCK_WAIT_SECONDS = 0.2
# The errors by which a file system says that it has no locks.
LOCKS_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Destination:
    """A folder that the user named, or else a new one under results/, made when it is first needed.

    `path` is None until then, so a command that is refused early leaves no empty folder behind.
    """

    def __init__(self, named: Path | None) -> None:
        self.path = named

    def resolve(self, name: str) -> Path:
        """The folder. If there is none yet, a new one is made under results/`name`/."""
        if self.path is None:
            self.path = _new_folder_in(RESULTS / name)
        return self.path


def _new_folder_in(parent: Path) -> Path:
    """Make a folder that is named for the time, with a random ending in case two runs start in the same second."""
    with _refusing_if_unwritable(parent):
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d_%H-%M-%S}_", dir=parent))
        # mkdtemp makes a folder that only its owner can read.
        folder.chmod(parent.stat().st_mode)
    # mkdtemp may also give an absolute path, which would be longer to print.
    return parent / folder.name


@dataclass(frozen=True)
class Identity:
    """What makes two runs the same run, so that one may resume the other.

    Attributes
    ----------
    version
        The version of this package.
    config
        The keys that decide the run's numbers, as a tree.
    files
        A digest of each file that the run reads, by the key that names the file.
    objects
        A digest of each object that `run` was given, by the name of its argument.
    auto_leaps
        Whether method=auto chose leaps. A resumed run keeps that choice, whatever its workers and its time limit.
    keys_at_default
        Gives the dotted keys that have their default values. It is a function because it is slow, and is needed
        only for a folder that another version began.
    """

    version: str
    config: Mapping[str, Any]
    files: Mapping[str, str]
    objects: Mapping[str, str]
    auto_leaps: bool
    keys_at_default: Callable[[], Collection[str]]


class RunFolder:
    """The folder at `path`, as seen by the run with this identity. Nothing is written until the folder is `held`."""

    def __init__(self, path: Path, identity: Identity) -> None:
        self.path = path
        self.checkpoints = path / CHECKPOINTS
        self._identity = identity

    @property
    def finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    @property
    def owner(self) -> str:
        """A digest that marks this run's checkpoints as its own.

        It is taken from run.json as first written, and not from the present command, since a run that was begun with
        steps=1e6 may be resumed with steps=1000000.
        """
        recorded = json.dumps(read_json(self.path / IDENTITY))
        return hashlib.sha256(recorded.encode()).hexdigest()

    def check(self) -> None:
        """Refuse a folder that holds something else, or is in use. Nothing is written."""
        with _refusing_if_unwritable(self.path):
            self._check_contents()
            if (self.path / LOCK).exists():
                self._acquire_lock().release()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Take the folder for this run, and keep other processes out while the block runs.

        If the block ends without an error, the run is finished, and its checkpoints and lock file are removed.
        """
        with _refusing_if_unwritable(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            lock = self._acquire_lock()
        try:
            # Another process may have written here between `check` and the lock.
            self._check_contents()
            if not (self.path / IDENTITY).exists():
                self._write_identity()
            yield
            shutil.rmtree(self.checkpoints, ignore_errors=True)
        finally:
            lock.release()
        (self.path / LOCK).unlink(missing_ok=True)

    def _write_identity(self) -> None:
        own = self._identity
        record = {"format": FORMAT, "version": own.version, "config": own.config, "files": own.files}
        record["objects"] = own.objects
        record["auto_leaps"] = own.auto_leaps
        write_json(self.path / IDENTITY, record)

    def _acquire_lock(self) -> FileLock:
        # The system frees a true lock when its process is killed. A soft lock would stay, and prevent resuming.
        lock = FileLock(self.path / LOCK, fallback_to_soft=False)
        try:
            lock.acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout:
            raise _refusal(self.path, "is being written by another process") from None
        except OSError as error:
            if error.errno not in LOCKS_UNSUPPORTED:
                raise
            raise InputError(
                f"hydra.run.dir: the file system of {self.path} cannot lock files ({error.strerror}), as some "
                "network drives cannot. Name a folder on a local disk"
            ) from None
        return lock

    def _check_contents(self) -> None:
        if (self.path / IDENTITY).exists():
            self._refuse_another_run()
        else:
            self._refuse_to_overwrite()

    def _refuse_to_overwrite(self) -> None:
        """Refuse a folder that no run owns, if it has a file that this run would write."""
        experiment = self._identity.config["experiment"]
        figures = f"{experiment}.png", f"{experiment}.pdf"
        for name in SUMMARY, TRAJECTORIES, CASES, CHECKPOINTS, COUNTEREXAMPLES, *figures:
            if (self.path / name).exists():
                raise _refusal(self.path, f"holds {name} but no {IDENTITY}")

    def _refuse_another_run(self) -> None:
        """Refuse the folder unless its run.json identifies this run."""
        recorded = read_json(self.path / IDENTITY)
        recorded_format = recorded.get("format")
        if isinstance(recorded_format, int) and recorded_format > FORMAT:
            cause = f"holds a run of format {recorded_format}, which needs a newer version of this package"
            raise _refusal(self.path, cause)
        if not _is_identity(recorded):
            raise _refusal(self.path, f"holds a {IDENTITY} that this package did not write")

        self._refuse_another_config(recorded)
        for key, digest in self._identity.files.items():
            if recorded["files"].get(key) != digest:
                raise _refusal(self.path, f"holds a run whose file at {key} has changed since")
        for argument, digest in self._identity.objects.items():
            if recorded.get("objects", {}).get(argument) != digest:
                cause = f"holds a run whose {argument}, or something that it reads, has changed since"
                raise _refusal(self.path, cause)

    def _refuse_another_config(self, recorded: Mapping[str, Any]) -> None:
        """Refuse the folder by the first key whose value there is not its value here, in this run."""
        own = self._identity
        here = flattened(as_json_values(own.config))
        there = flattened(recorded["config"])
        if recorded.get("version") != own.version:
            # A key that the other version lacked changes nothing while it has its default value.
            for key in own.keys_at_default():
                if key in here:
                    there.setdefault(key, here[key])

        # The experiment is compared first: where it differs, that explains the other differences.
        for key in "experiment", *here, *there:
            if there.get(key) != here.get(key):
                difference = f"{key} is {there.get(key)} there and {here.get(key)} here"
                raise _refusal(self.path, f"holds a run with another config: {difference}")


def recorded_identity(path: Path) -> dict[str, Any]:
    """The contents of run.json in a folder where this package has begun a run. Otherwise empty."""
    with _refusing_if_unwritable(path):
        if not (path / IDENTITY).exists():
            return {}
        recorded = read_json(path / IDENTITY)
    return recorded if _is_identity(recorded) else {}


def refuse_single_run(path: Path) -> None:
    """Refuse the folder of a single run, in which a sweep or a suite must not put its own runs."""
    with _refusing_if_unwritable(path):
        if (path / IDENTITY).exists():
            raise _refusal(path, "holds a single run")


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A config's values by dotted key: {"data": {"k": 2}} gives {"data.k": 2}."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat.update(flattened(value, prefix=f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _is_identity(recorded: Mapping[str, Any]) -> bool:
    """Whether the contents of a run.json are in this package's format. Other tools write files of that name."""
    return (
        recorded.get("format") == FORMAT
        and isinstance(recorded.get("config"), dict)
        and isinstance(recorded.get("files"), dict)
    )


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(f"hydra.run.dir: {path} {cause}. It was left as it is; choose another folder")


@contextmanager
def _refusing_if_unwritable(path: Path) -> Iterator[None]:
    """Report an error of the file system as bad input, since the user chose the folder."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"hydra.run.dir: cannot write in {path} ({error.strerror}). Name another folder"
        ) from None
