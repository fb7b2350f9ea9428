"""Choosing the few markers that seedlings are genotyped at, and validating the choice."""
