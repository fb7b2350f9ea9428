"""Regression trees on markers, grown from bits and stored as arrays."""
