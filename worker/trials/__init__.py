"""From a table of phenotypes and its design to records, for adjustments and trainings alike."""
