"""What SQL says badly: sequence alignment, nesting and search."""
