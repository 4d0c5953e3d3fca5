"""Scores of text: for corpora, for rewards, and for significance."""
