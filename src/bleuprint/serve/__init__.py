"""`bleuprint serve`: models behind the HTTP protocols that translators' tools speak."""
