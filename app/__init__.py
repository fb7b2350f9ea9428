"""What clients talk to, and what is kept."""
