"""Verify, audit and diff. Each returns a report and never prints."""
