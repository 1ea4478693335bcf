"""From the words of a command to checked settings, and from those to the objects of the core.

1. `overrides` reads KEY=VALUE words, and `suites` has the words of the make targets' runs.
2. `compose` has Hydra apply them to the files of conf/, and gives a `Config`. `keys` checks the values, and
   `known_keys` knows which keys and options exist.
3. `data`, `schedule`, `algorithm` and `claims` each build the core's objects from their groups of keys. Where a
   group names a user's code, `plugins` loads it. `objects` has what `run` is given in place of files.
4. `mistakes` reports the mistakes in a user's code, and `places` finds their lines.
   `checked_rule`, `checked_compiled` and `against_python` guard a user's rule. `claim_fields` and `comparing_calls`
   find the mistakes in a user's claim that no one result of its functions shows.

`restating` goes the other way, from a config back to overrides.

A group is a set of keys that are chosen together, such as `schedule`. An option is one file of a group, such as
conf/schedule/constant.yaml, and is chosen by `schedule=constant`. The options of conf/ are called bundled.
"""
