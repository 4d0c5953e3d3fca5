"""The training loop, its phases and resuming. Objectives and validation are passed in."""
