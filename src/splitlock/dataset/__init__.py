"""Files to Arrow batches to a fingerprint. It knows nothing of manifests."""
