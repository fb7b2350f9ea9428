"""Association scans: which markers lie near a gene for the trait."""
