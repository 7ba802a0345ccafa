"""Reading what earlier releases stored: saved models (``models``) and cached fits (``fits``)."""
