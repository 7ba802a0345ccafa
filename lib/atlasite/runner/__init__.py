"""Parameter files, prepared cohorts, the fit cache and the executors."""
