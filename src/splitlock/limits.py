"""Limits on input, set above real use. docs/format.md lists them."""

MAX_ROWS = 2_000_000_000
MAX_SPLITS = 1_000_000
MAX_DRAWN_BYTES = 4 << 30
MAX_PARTS = 256
MAX_MANIFEST_BYTES = 1 << 30
MAX_NESTING = 32
MAX_RECORD_BYTES = 256 << 20
MAX_INTEGER = 2**53 - 1
