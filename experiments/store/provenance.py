"""What made a run: the versions, the commit and the hardware that are saved in its summary."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding

PACKAGES = ("matrix-krasulina", "numpy", "scipy", "numba", "pandas", "matplotlib", "hydra-core")
# With every tag excluded, this prints the whole hash, followed by -dirty if tracked files were changed.
DESCRIBE_COMMIT = ("git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")


def provenance() -> dict[str, object]:
    """The fields `versions`, `commit` and `hardware` of summary.json."""
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        versions[package] = version(package)
    return {"versions": versions, "commit": _commit(), "hardware": hardware()}


def hardware() -> dict[str, object]:
    """This machine. Its processor has the name by which LLVM, and so numba, knows it."""
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cpu": llvmlite.binding.get_host_cpu_name(),
        "cores": os.cpu_count(),
    }


def _commit() -> str | None:
    """The commit of this package's checkout. None if it does not run from a checkout, or git cannot say."""
    checkout = Path(__file__).parents[2]
    # Without this test, git would describe any repository that the installed package happens to lie in.
    if not (checkout / ".git").exists():
        return None
    try:
        described = subprocess.run(DESCRIBE_COMMIT, cwd=checkout, capture_output=True, text=True)
    except OSError:
        return None
    return described.stdout.strip() or None
