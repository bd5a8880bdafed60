"""One rule per module. A new module here is picked up by itself."""
