"""What to look at first in a run. Each module of `rules/` is one rule, with a `find(study)` that yields findings."""
