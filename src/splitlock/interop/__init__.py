"""Splits from and to other tools."""
