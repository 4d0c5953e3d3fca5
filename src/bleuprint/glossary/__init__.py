"""The user's terms: reading them, finding them in a source, and bringing them into an output."""
