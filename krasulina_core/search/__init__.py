"""The search for a problem that meets the hypotheses of a claim about whole runs, and breaks it.

It is property-based testing with a noisy oracle. Most hypotheses define a thin set, most failures are rare, and a
simulation can seem to fail by luck. So the search takes the claim and its rule (question.py) through stages, which
rounds.py puts in order:

1. Draw a problem (candidates.py) at random (space.py), within the search's limits (validity.py). Change it by small
   moves (moves.py) until it meets the hypotheses (solver.py).
2. Test it (tester.py): simulate it by single steps or by leaps (plans.py), and let the claim compute its margin,
   ln(allowed / observed). The margin is negative where the claim fails. Many problems with noise are run until
   both the error and the bound are in their last regimes (regimes.py).
3. Climb from the problems with the least margins, by random changes that lower them further (explorer.py).
4. Test the best problems again on fresh samples, since they were chosen for their luck too, and for longer.
5. Push them beyond the ordinary limits of rank, δ and the like, and to large steps on rare samples, while their
   slack falls (pushing.py).
6. Give more trials to those that are past the bound but within sampling error (settling.py).
7. If the claim has an unknown constant, see whether its least value keeps growing (growth.py).

A failure is shrunk to a simple problem with round numbers (shrinking.py).

Four words recur. The *slack* is allowed / observed, with no allowance for noise. The *margin* is its logarithm, with
the observed value at its lower confidence limit. A *score* is what a climb minimises. The *effort* of a test is the
work that it may take.

What comes out is only a suspect. The application confirms it with ordinary runs, which give the verdict.

A seed fixes the whole search. Work is counted by the cost model (cost.py) and never timed, in units of one
ordinary test. It is cut into tasks (tasks.py) with random streams of their own, so it does not matter which worker
performs a task. The reports of finished tasks (reports.py) are all that a checkpoint needs.
"""
