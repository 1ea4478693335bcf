"""The folder of a run: taking it, writing it and reading it back. docs/outputs.md describes its files.

- `folder` chooses and locks a folder, and refuses one that holds another run.
- `outcome` turns what an experiment found into files, with `origins` and `provenance`.
- `problems` saves each case's problem as arrays, and gives it back to users.
- `summary` has the typed records of summary.json.
- `saved` reads a finished run, and `sweep_table` puts the runs of a sweep in one table.
- `files` writes a single file safely, and notices damage on reading one.
"""
