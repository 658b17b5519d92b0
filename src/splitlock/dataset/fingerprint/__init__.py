"""The one pass over a dataset, which digests its cells and keeps the columns that are needed later."""
