"""Everything that reads or writes a cohort's files.

``loading.load_cohort`` calls ``discovery`` to find the scans, ``selection`` to choose among them and ``join`` to add
the phenotype table. ``layouts/`` knows each tool's file names, and ``readers/`` each file format.
"""
