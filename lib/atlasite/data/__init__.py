"""Cohorts, atlases, connectivity and splits."""
