"""Downloading files over HTTP: several at once, with retries and progress, and never leaving a partial file."""

import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import requests
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from atlasite.files import atomic_write

CONNECTIONS = 8
ATTEMPTS = 6
FIRST_PAUSE = 1.0  # seconds; it doubles at each attempt
TIMEOUTS = (10, 60)  # seconds to connect, and of silence afterwards


class TransferError(OSError):
    """A file could not be fetched. The message gives the cause."""


class _Transfer:
    def __init__(self, session: requests.Session) -> None:
        self.session = session
        self.answered = False
        self.stopped = threading.Event()

    def _attempt(self, url: str, path: Path) -> None:
        if self.stopped.is_set():
            raise TransferError("stopped")
        with self.session.get(url, stream=True, timeout=TIMEOUTS) as response:
            self.answered = True
            response.raise_for_status()
            chunks = response.iter_content(2**16)
            first = next(chunks, b"")
            if first.lstrip()[:1] in (b"", b"<"):
                raise TransferError(
                    f"{url} gave no data but an empty or a web page, as a proxy that wants a login does"
                )
            with atomic_write(path) as file:
                file.write(first)
                for chunk in chunks:
                    if self.stopped.is_set():
                        raise TransferError("stopped")
                    file.write(chunk)

    def _should_retry(self, error: BaseException) -> bool:
        """Return whether to try again. If the server has never answered, there is most likely no network."""
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return error.response.status_code >= 500 or error.response.status_code in (408, 429)
        return self.answered and isinstance(error, requests.RequestException)

    def fetch(self, url: str, path: Path) -> None:
        retrying = Retrying(
            retry=retry_if_exception(self._should_retry),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(FIRST_PAUSE),
            sleep=self.stopped.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            retrying(self._attempt, url, path)
        except requests.HTTPError as error:
            raise TransferError(str(error)) from error
        except requests.RequestException as error:
            cause = "the connection kept failing" if self.answered else "no network, or the server cannot be reached"
            raise TransferError(f"{cause}: {type(error).__name__} for {url}") from error


def fetch_files(files: Mapping[Path, str], title: str) -> None:
    """Download the files that do not exist yet. The first that fails after all its retries stops the others.

    Parameters
    ----------
    files
        The address of each local path.
    title
        What the progress bar calls them.
    """
    lacking = {path: url for path, url in files.items() if not path.exists()}
    if not lacking:
        return
    on_terminal = sys.stderr.isatty()
    bar = tqdm(
        desc=f"Downloading {title}",
        total=len(files),
        initial=len(files) - len(lacking),
        bar_format="{desc}: {n}/{total} files |{bar:20}| {elapsed}, {remaining} left" + ("" if on_terminal else "\n"),
        mininterval=0.2 if on_terminal else 30,
    )
    with bar, requests.Session() as session, ThreadPoolExecutor(CONNECTIONS) as threads:
        transfer = _Transfer(session)
        try:
            for done in as_completed([threads.submit(transfer.fetch, url, path) for path, url in lacking.items()]):
                done.result()
                bar.update()
        finally:
            transfer.stopped.set()
