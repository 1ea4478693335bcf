"""Read a user's data file as a matrix with a row for each sample: CSV, TSV, NPY or NPZ, perhaps compressed.

No file is misread in silence. One that can be read in two ways is refused, with the key that settles the question.

- `reading.py` unpacks the file, and chooses the reader for its format.
- `table.py` has what all formats share: the user's options, the limits on size, and the choice of columns.
- `matrix.py` checks an array, from a binary file or from Python, and makes it float64.
- `binary.py` reads NPY and NPZ.
- `text.py` reads text. It takes cells and numbers from `cells.py`, and the start of the samples from `heading.py`.
"""

from .matrix import rows_of_array
from .reading import read_rows
from .table import FileOptions

__all__ = ["FileOptions", "read_rows", "rows_of_array"]
