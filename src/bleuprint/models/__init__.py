"""Networks behind the model interface."""
