"""Where a dataset's files are, and the hashes of their bytes. Nothing here parses a table."""
