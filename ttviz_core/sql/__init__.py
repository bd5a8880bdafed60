"""The relational model: `.sql` files, one per subject, and the catalog read from them."""
