"""Update rules: Algorithm 1, literal and compiled, and its relatives."""
