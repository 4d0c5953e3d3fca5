"""One reader per file format. `bleuprint.data.reading` chooses among them."""
