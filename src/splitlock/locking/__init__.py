"""A dataset and its record in a manifest: column roles, writing the record, and finding and reading the data again."""
