"""The checks that every cohort passes, whether its numbers come from files or from ``Cohort.from_arrays``.

``signals`` turns each scan's ``raw`` array into a series or a matrix in its atlas's order. ``assembly`` then excludes
the scans without enough signal, and has ``people`` decide who each scan is of, with the help of ``likeness``.
"""
