"""Progress, as a bar on a terminal and as an occasional line in a log."""

import sys
from typing import Self

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30
# Until this share of the work is done, the time taken is mostly the workers' start, and predicts nothing.
SHARE_FOR_AN_ESTIMATE = 0.02


def tell(message: str) -> None:
    """Print a line to standard error, above any progress bar."""
    (tqdm.write if sys.stderr.isatty() else print)(message, file=sys.stderr)


class Progress:
    """A progress bar, to use in a ``with`` block.

    Parameters
    ----------
    unit : str
        What the tasks are called.
    count : int
        How many there are.
    work : float
        Their total work, from which the time left is estimated.
    """

    def __init__(self, unit: str, count: int, work: float) -> None:
        self.unit, self.count, self.done = unit, count, 0
        self.on_terminal = sys.stderr.isatty()
        self.bar = tqdm(
            desc=self._describe(),
            total=work * (1 + 1e-9),  # the sum of the parts may round up
            bar_format=self._format(time_left=False),
            mininterval=0.2 if self.on_terminal else SECONDS_BETWEEN_LINES,
            miniters=0,
            smoothing=0,
        )

    def _format(self, time_left: bool) -> str:
        times = "{elapsed}, {remaining} left" if time_left else "{elapsed}"
        return "{desc} {percentage:3.0f}%|{bar:20}| " + times + ("" if self.on_terminal else "\n")

    def _describe(self) -> str:
        return f"{self.done}/{self.count} {self.unit}"

    def advance(self, work: float = 1) -> None:
        """Count one task, which was this much of the total work, as done."""
        self.done += 1
        self.bar.set_description_str(self._describe(), refresh=False)
        self.bar.bar_format = self._format(time_left=self.bar.n + work >= SHARE_FOR_AN_ESTIMATE * self.bar.total)
        self.bar.update(work)

    def report(self, message: str) -> None:
        """Print a line above the bar."""
        tell(message)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()


def duration(seconds: float) -> str:
    """Return a time in words, in seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def say(text: str) -> None:
    """Print a line to standard output at once."""
    print(text, flush=True)
