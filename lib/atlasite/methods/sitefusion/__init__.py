"""SiteFusion, our classifier for unseen sites. ``docs/baselines.md`` describes it."""
