"""Filling the missing calls of a dataset, alone or from a denser reference."""
