"""Verify: the manifest, the data and the draw. It returns a report and never prints."""
