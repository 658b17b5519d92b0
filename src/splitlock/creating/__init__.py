"""Making a new manifest by drawing its splits."""

from splitlock.creating.manifest import create, draw_manifest

__all__ = ["create", "draw_manifest"]
