"""Audit: leaks and imbalance between the parts. It returns a report and never prints."""
