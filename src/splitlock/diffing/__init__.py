"""Diff: what changed between two manifests. It needs no data."""
