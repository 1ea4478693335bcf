"""What `make proofs` runs: it builds the Coq files here, and checks that they are sound and speak of this program.

    coq         building the project, and compiling a generated file against it
    sources     reading the Coq files as text
    soundness   each statement has a proof, which rests on classical axioms only
    step        the proved step against the Python and the kernels
    symbols     values of the paper's symbols, for Coq and for the Python
    claims      which definitions of Statements.v belong to which claim of the suite
    formulas    each formula has the same value on both sides
    hypotheses  each claim applies on both sides, or on neither

docs/proofs.md says what all this shows, and what it does not.
"""
