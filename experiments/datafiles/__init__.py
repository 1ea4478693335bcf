"""Read a user's data file as a matrix with a row for each sample. It may be compressed.

No file is misread in silence. One that can be read in two ways is refused, with the key that settles the question.

- `reading.py` unpacks the file, and chooses the reader for its format.
- `table.py` has what all formats share: the user's options, the limits on size, and the choice of columns.
- `matrix.py` checks an array, from a file or from Python, and makes it float64.
- `binary.py` reads NPY and NPZ, `matlab.py` MAT files, and `matrix_market.py` Matrix Market files.
- `text.py` reads text. It takes cells and numbers from `cells.py`, and the start of the samples from `heading.py`.
  `comments.py` passes over the comments among and below the samples.
"""

from .matrix import rows_of_array
from .reading import read_rows
from .table import FileOptions

__all__ = ["FileOptions", "read_rows", "rows_of_array"]
