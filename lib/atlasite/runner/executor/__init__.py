"""Running fits and notebooks on Dask workers, on this machine or on a cluster.

hardware   The cores, memory and GPUs, or the cluster, that a run may use. Fits are started here
dispatch   Which task goes to which worker and when, and what happens when a GPU fails or memory runs out
workers    The interface that all workers share, and the `Failure` that a failed task returns
local      Workers that this process starts, with a scheduler of their own
loopback   The connections of those workers, which no other process can use
cluster    The workers of a scheduler that the user started

Dask is imported only when a task is to run, since every notebook imports this package.
"""
