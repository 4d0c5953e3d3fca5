"""Documents, taken apart into the texts that a model translates, and put together again."""
