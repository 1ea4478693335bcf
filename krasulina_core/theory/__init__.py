"""The built-in results, and the predictions that approximate what they bound.

Each theorem has one module, with its hypotheses and its bound. If a run can be set up for it, the module also has
its schedule and its horizon: the step sizes that it asks for, and the number of steps that put it to the test.
registry.py lists the claims about whole runs. docs/theory.md states every result and defines the symbols.
"""
