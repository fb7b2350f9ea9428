"""Choosing a small panel of markers to genotype seedlings at."""
