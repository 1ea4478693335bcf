"""The audit: a search for counterexamples to single statements, such as the lemmas of the paper's appendix.

Most statements are about one step of Algorithm 1. On a law with a few atoms every expectation is a finite sum,
so both sides of such a statement can be computed, and nothing is simulated. (`krasulina_core.search` has the
other job: it looks for a whole problem that breaks a claim about runs.)

A statement is defined once, as NumPy arithmetic on a batch of instances. The audit runs that one definition on
two kinds of number. On floats it is fast: random instances are drawn, and an optimiser pushes the worst of them
towards a failure. But rounding can fake a failure, so each candidate is rounded to fractions, and the definition
runs again on arrays of exact numbers. Only a failure there gives the verdict `violated`. The counterexample is
then simplified until a reader can check it by hand, and saved in a file that can be replayed. A statement that
survives the search `holds`, which is evidence and no proof. docs/audit.md describes the method for users.

Start here:

    catalogue.py        the list of built-in statements, and the entry points `audit` and `replay`

How a statement is declared:

    inequality.py       `Inequality`, `StepInequality`, and the ranges of their parameters
    instances.py        `Step`, the batch of instances from which a statement computes its sides

The statements:

    low_rank.py         those behind Theorem 1
    full_rank.py        those behind Theorem 2
    identities.py       the appendix's identities
    own_results.py      the steps of this project's own proofs
    terms.py            terms and hypotheses that several statements share
    wishart.py          the one statement that bounds a probability, with its own way to be judged

How an inequality is audited:

    procedure.py        the stages in order, and the verdict
    regions.py          the instances that can be reached, each built from a point of the unit cube
    worst_case.py       the search in floating point: margins, sampling and the optimiser
    intervals.py        exact numbers that NumPy can compute with
    exact.py            the verdict on one instance, in those numbers
    simplification.py   from the first counterexample found to the simplest
    counterexamples.py  writing a counterexample's file, and reading and checking one
    explanation.py      an instance in words and numbers

`import krasulina_core` loads only `inequality` and `instances`. The other modules bring in SciPy's optimiser,
which is slow to import, so this file imports nothing.
"""
