"""What made a run: versions, commit and hardware."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding

PACKAGES = ("matrix-krasulina", "numpy", "scipy", "numba", "pandas", "matplotlib", "hydra-core")


def provenance() -> dict[str, object]:
    return {
        "versions": {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}},
        "commit": _commit(),
        "hardware": hardware(),
    }


def hardware() -> dict[str, object]:
    processor = llvmlite.binding.get_host_cpu_name()
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cpu": processor,
        "cores": os.cpu_count(),
    }


def _commit() -> str | None:
    """Known only where the package runs from its own checkout."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
