"""Turns reports into a queryable database, converting each table when a query first needs it."""
