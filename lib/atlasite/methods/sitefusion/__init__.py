"""SiteFusion: many atlases and many sites at once. See ``docs/baselines.md``."""
