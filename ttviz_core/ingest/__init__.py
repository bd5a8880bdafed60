"""Finding reports, unpacking them, and reading CSV, JSON, YAML and SQLite for the subjects."""
