"""Tasks for worker processes, which must be able to import them."""

import os


def perform(task, device):
    if task == "crash":
        os._exit(1)
    if task == "raise":
        raise ZeroDivisionError("on purpose")
    return os.getpid(), device, os.environ["OMP_NUM_THREADS"]
