"""Training's progress: a bar on a terminal, and an occasional line in a log."""

import sys
from typing import NamedTuple, Self

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 10


class Place(NamedTuple):
    """A network's place among those that one fit trains in turn: how many come ``before`` it, and their ``total``."""

    before: int
    total: int


ONLY_NETWORK = Place(0, 1)


class EpochBar:
    """A progress bar of one network's epochs. The time left includes the networks after it.

    Parameters
    ----------
    place : Place or None
        The network's place in the fit. With None, nothing is shown.
    epochs : int
        The most epochs of each network.
    may_stop_early : bool
        Whether to call the epochs and the time upper limits.
    """

    def __init__(self, place: Place | None, epochs: int, *, may_stop_early: bool) -> None:
        before, total = place or ONLY_NETWORK
        bound = "at most " if may_stop_early else ""
        self.done, self.limit = 0, f"{bound}{epochs}"
        self.title = f"Network {before + 1} of {total}, epoch" if total > 1 else "Epoch"
        on_terminal = sys.stderr.isatty()
        layout = "{desc} |{bar:10}| " + bound + "{remaining} left"
        self.bar = tqdm(
            desc=f"{self.title} 0 of {self.limit}",
            initial=before * epochs,
            total=total * epochs,
            bar_format=layout + ("" if on_terminal else "\n"),
            mininterval=0.1 if on_terminal else SECONDS_BETWEEN_LINES,
            miniters=1,
            leave=before + 1 == total or not on_terminal,
            disable=place is None,
        )

    def advance(self, loss: float, validation_loss: float) -> None:
        """Count one more epoch, and show its training and validation losses."""
        self.done += 1
        text = f"{self.title} {self.done} of {self.limit}: loss {loss:.3f}, validation {validation_loss:.3f}"
        self.bar.set_description_str(text, refresh=False)
        self.bar.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()
