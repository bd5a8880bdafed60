"""Finding reports and reading their files. The only code that knows file versions."""
