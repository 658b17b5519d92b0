"""Evidence of whether some data holds the locked rows in their order. docs/training.md explains the outcomes."""
