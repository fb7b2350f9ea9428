"""Honest measurement of methods: splits, metrics and their uncertainty."""
