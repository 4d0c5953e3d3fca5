"""The files that users have, one module for each format. `reading` chooses among them."""
