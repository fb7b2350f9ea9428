"""Filling missing calls from linked markers and relatives."""
