"""Single statements of the appendix, and the search for counterexamples to them."""
