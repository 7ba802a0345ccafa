"""Readers of single files, one for each format. They know nothing of how a cohort's files are laid out."""
