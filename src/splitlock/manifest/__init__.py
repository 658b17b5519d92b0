"""The manifest format: models, packing, digest and files. It knows nothing of readers or strategies."""
