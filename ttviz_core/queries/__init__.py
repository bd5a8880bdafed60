"""The questions that pages and commands ask of the model, a module per subject."""
