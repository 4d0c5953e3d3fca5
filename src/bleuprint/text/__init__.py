"""Tokenizers, language tags, and the steps that prepare a text for a model."""
