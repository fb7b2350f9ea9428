"""The plants that a model was trained on, with their values."""
