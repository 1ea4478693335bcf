"""What is shown in the terminal.

- `preview` shows what is known before a run, `progress` how far it has come, and `results` what it found.
- `overview` sums up the several runs of a suite or a sweep.
- `notebook` has a run's verdicts as HTML, for Jupyter.
- `console` does the printing for all of them.

`krasulina --help` imports `console`, and must be quick. So that module needs no numerical library,
and this one imports nothing.
"""
