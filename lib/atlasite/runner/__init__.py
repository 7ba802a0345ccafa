"""Computing fits and keeping their results. A run (``atlasite.pipeline``) passes through these modules in order.

preparation    Reads a cohort's files once, and stores them as one; ``abide`` checks a copy of ABIDE
datasets       The cohort with its folds, atlases and settings
rosters        Recognises the cohort in the ledger, or adds it
fits           What a study asks for, and the key under which the ledger keeps it
schedule       Finds the fits that the ledger lacks, orders them and records them
executor/      Runs them on Dask workers, locally or on a cluster
fitting        Computes one fit, on a worker
ledger         Stores the records
notebooks      Executes a notebook
results        Gives a notebook its scored fits

Beside them, ``verification`` is ``run --verify`` and ``checkup`` is ``atlasite doctor``. ``machine`` describes this
machine, and ``progress`` prints.
"""
