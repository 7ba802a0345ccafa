"""Cohorts, atlases, connectivity and splits, all in memory."""
