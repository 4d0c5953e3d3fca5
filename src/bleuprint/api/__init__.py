"""Recipes and wiring: the Python twin of each command. No algorithm lives here."""
