"""Tasks for worker processes, which must be able to import them."""

import os
import signal

import psutil


def perform(task, device):
    if task == "crash":
        os._exit(1)
    if task == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if task == "raise":
        raise ZeroDivisionError("on purpose")
    if task == "sockets":
        both = (psutil.Process(), psutil.Process().parent())
        return [[one.laddr for one in process.net_connections() if one.status == "LISTEN"] for process in both]
    return os.getpid(), device, os.environ["OMP_NUM_THREADS"]
