"""Tokenizers and language codes."""
