"""Saved verdicts, summed up and put into words for the terminal, the figures and the report.

`shapes` says how each kind of claim is drawn and worded, and `looseness` how much a bound gives away. `tables` has
the rows for one run, `conclusions` gathers each claim over many runs, and `sentences` says what was found. All of
them use only what a run saved, and none draws anything. `proofs` has the mark of a proved claim, and its statement.

`account` chooses what the report and a suite tell first, and what they fold away. It takes the algorithm and the
theorems from `paper`, and from `facts` how sure each verdict is.
"""
