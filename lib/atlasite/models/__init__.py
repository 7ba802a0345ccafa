"""Saved models: `atlasite fit` and `atlasite predict`."""

SAVABLE = ("aidfusion", "malrr", "sitefusion")
