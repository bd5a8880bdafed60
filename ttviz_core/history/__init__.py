"""Regression tracking: the library's series of runs, and the check of one run against baselines."""
