"""Your method beside ours, on the same folds: `atlasite.compare` and `atlasite compare`."""
