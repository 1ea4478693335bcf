"""Building the Coq project, and compiling a generated file against it."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

# The name under which _CoqProject puts the files.
NAMESPACE = "Krasulina"
# A Coq process takes about 1 GB, so more cores than this are left alone.
JOBS = min(os.cpu_count() or 1, 4)

# For each Debian package of a library, a file that it puts in Coq's folder `user-contrib`.
LIBRARIES = {
    "libcoq-mathcomp-algebra": "mathcomp/algebra/all_algebra.vo",
    "libcoq-mathcomp-algebra-tactics": "mathcomp/algebra_tactics/ring.vo",
    "libcoq-mathcomp-analysis": "mathcomp/analysis/Rstruct.vo",
    "libcoq-coquelicot": "Coquelicot/Coquelicot.vo",
    "libcoq-interval": "Interval/Tactic.vo",
}
INSTALL_COMMAND = f"sudo apt-get install --no-install-recommends coq {' '.join(LIBRARIES)}"


class CheckFailed(Exception):
    """The message says what is wrong, in words for the person who ran `make proofs`."""


class Rejected(CheckFailed):
    """Coq did not accept a generated file."""

    def __init__(self, output: str) -> None:
        places = list(re.finditer(r'File "[^"]*", line (\d+),.*\n(?=Error)', output))
        self.line = int(places[-1][1]) if places else 0
        super().__init__(output[places[-1].end() :].strip() if places else output.strip())


class Goal(NamedTuple):
    """Some generated Coq, and what it means if Coq rejects it."""

    text: str
    failure: str


def missing_packages() -> list[str]:
    """Those of Coq and its libraries that are not installed."""
    if not (shutil.which("coqc") and shutil.which("coq_makefile")):
        return ["coq", *LIBRARIES]
    installed = Path(_run(["coqc", "-where"], Path.cwd()).stdout.strip()) / "user-contrib"
    folders = [installed, *map(Path, os.environ.get("COQPATH", "").split(os.pathsep))]
    return [
        name for name, file in LIBRARIES.items() if not any((folder / file).exists() for folder in folders)
    ]


def require_coq() -> None:
    missing = missing_packages()
    if missing:
        raise CheckFailed(f"{missing[0]} is not installed. On Debian 12, run\n\n    {INSTALL_COMMAND}\n")


@dataclass(frozen=True)
class Project:
    """A folder of Coq files, with a _CoqProject."""

    folder: Path

    @property
    def files(self) -> list[Path]:
        """Every source file, relative to the folder."""
        return sorted(path.relative_to(self.folder) for path in self.folder.rglob("*.v"))

    def read(self, file: Path | str) -> str:
        return (self.folder / file).read_text(encoding="utf-8")

    def build(self, *files: str) -> None:
        """Compile these source files, or all of them, as far as they or what they import have changed."""
        # What is left of a deleted file could still be imported, or be asked for by the old list of imports.
        for compiled in self.folder.rglob("*.vo"):
            if not compiled.with_suffix(".v").exists():
                compiled.unlink()
        (self.folder / ".Makefile.coq.d").unlink(missing_ok=True)

        generate = ["coq_makefile", "-f", "_CoqProject", "-o", "Makefile.coq", *map(str, self.files)]
        make = ["make", "-f", "Makefile.coq", "--silent", f"--jobs={JOBS}", *(f"{file}o" for file in files)]
        for command in generate, make:
            result = _run(command, self.folder)
            if result.returncode:
                raise CheckFailed(f"the Coq files do not compile:\n{result.stdout.strip()}")

    def output_of(self, text: str) -> str:
        """Compile a generated file, which may import what has been built, and return what it prints."""
        with TemporaryDirectory() as scratch:
            (Path(scratch) / "Generated.v").write_text(text, encoding="utf-8")
            options = ["-R", str(self.folder.resolve()), NAMESPACE, "-w", "none", "-noglob"]
            result = _run(["coqc", *options, "Generated.v"], Path(scratch))
        if result.returncode:
            raise Rejected(result.stdout)
        return result.stdout

    def prove(self, header: str, goals: Sequence[Goal], footer: str = "") -> str:
        """As `output_of`, for a file of goals. It fails with the words of the first goal that Coq rejects."""
        header_lines = header.splitlines()
        goal_lines = [" ".join(goal.text.split()) for goal in goals]
        try:
            return self.output_of("\n".join([*header_lines, *goal_lines, footer, ""]))
        except Rejected as error:
            index = error.line - 1 - len(header_lines)
            if not 0 <= index < len(goals):
                raise
            raise CheckFailed(f"{goals[index].failure}\nCoq says: {error}") from None


def module_of(file: Path) -> str:
    """The full name in Coq of a file of the project."""
    return ".".join([NAMESPACE, *file.with_suffix("").parts])


def _run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    # The flags and variables of the `make` that started this program are not meant for Coq's.
    environment = {**os.environ, "MAKEFLAGS": "", "MAKELEVEL": ""}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


if __name__ == "__main__":
    # For .ci/run, which has no virtual environment yet. So this file may import only the standard library.
    print(*missing_packages())
