"""Keeping translated files in step with their sources: finding, filling, checking and approving them."""
