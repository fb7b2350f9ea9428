"""What is kept: SQL rows and blobs."""
