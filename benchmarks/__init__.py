"""Side-by-side measurements against the tools that ttviz replaces. Run `python -m benchmarks`."""
