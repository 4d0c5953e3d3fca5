"""From examples to batches: cleaning, the corpus on disk, and batching."""
