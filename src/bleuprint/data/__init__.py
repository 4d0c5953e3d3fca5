"""From files to batches: one reader per format, cleaning, splitting and batching."""
