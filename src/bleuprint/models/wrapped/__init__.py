"""Any transformers model behind the model interface, with its adapters, hooks and wrappers."""
