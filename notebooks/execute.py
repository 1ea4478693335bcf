"""Execute the notebooks, and fail if a cell does. With --save, keep their outputs."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

FOLDER = Path(__file__).resolve().parent
# Only there to end a hang: the first cell may have to compile the kernels on a busy machine.
CELL_SECONDS = 600
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def execute(path: Path, *, save: bool) -> None:
    """Run one notebook in its own folder, on a fresh kernel. With `save`, write its outputs back."""
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory() as sockets:
        kernel = AsyncKernelManager(
            kernel_name="python3",
            # With no folders to search, "python3" is this interpreter, not a kernel that the user registered.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            ip=f"{sockets}/kernel",
        )
        client = NotebookClient(
            notebook, kernel, timeout=CELL_SECONDS, record_timing=False, coalesce_streams=True
        )
        client.execute(cwd=path.parent, cleanup_kc=True)
    if save:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                tidy(cell)
        nbformat.write(notebook, path)  # type: ignore[no-untyped-call]


def tidy(cell: nbformat.NotebookNode) -> None:
    """Drop progress bars and warnings, which tell of the machine, and colour codes, which some viewers show raw."""
    cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    for output in cell.outputs:
        if output.output_type == "stream":
            output.text = COLOUR_CODE.sub("", output.text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all in this folder")
    parser.add_argument("--save", action="store_true", help="write the outputs back into the notebooks")
    arguments = parser.parse_args()

    paths = arguments.notebooks or sorted(FOLDER.glob("*.ipynb"))
    status = 0
    for path in paths:
        try:
            execute(path, save=arguments.save)
        except (CellExecutionError, CellTimeoutError, DeadKernelError, OSError) as error:
            print(f"{path.name}: failed\n{error}", file=sys.stderr)
            status = 1
        else:
            print(f"{path.name}: {'saved' if arguments.save else 'ran'}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
