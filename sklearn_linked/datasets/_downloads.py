"""What the fetchers share: a cache of verified downloads, and their result."""

import hashlib
import http.client
import inspect
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.datasets import get_data_home
from sklearn.utils import Bunch

from .._utils.sklearn import validate_params
from .._utils.warnings import warn
from ..io._write import atomic_write
from ._sources import FILES

BASE_URL = "https://raw.githubusercontent.com"
_MAX_ATTEMPTS = 4
_RETRY_SECONDS = 1
_TIMEOUT_SECONDS = 30
_CONSTRAINTS: dict = {
    "data_home": [str, os.PathLike, None],
    "download_if_missing": ["boolean"],
    "return_X_y": ["boolean"],
}
_PARAMETERS = """Parameters
----------
data_home : str or path-like, default=None
    The cache folder; by default scikit-learn's, ``~/scikit_learn_data``.
download_if_missing : bool, default=True
    If False, raise an OSError instead of downloading.
return_X_y : bool, default=False
    If True, return ``(graph, target)``.

"""


class Cache(NamedTuple):
    """The folder of downloaded files, and whether more may be added."""

    data_home: str | os.PathLike | None
    download_if_missing: bool

    def file(self, name: str) -> Path:
        """Return the path of an intact copy, downloading one if that is allowed."""
        remote = FILES[name]
        path = Path(get_data_home(self.data_home), "sklearn_linked", name)
        if path.exists() and _checksum(path.read_bytes()) == remote.sha256:
            return path
        state = "damaged (its checksum differs)" if path.exists() else "missing"
        if not self.download_if_missing:
            raise OSError(f"{path} is {state}, and download_if_missing is False.")
        if path.exists():
            warn(f"{path} is {state}; re-downloading it.")
        url = f"{BASE_URL}/{remote.commit}/{remote.path}"
        try:
            content = _download(url)
            if _checksum(content) != remote.sha256:
                raise OSError("its checksum differs from the expected one")
        except (OSError, http.client.HTTPException) as error:
            raise OSError(
                f"Could not download {url} ({error}). Try again, or if this machine "
                f"is offline, save the file as {path} yourself."
            ) from error
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
        return path


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _download(url: str, n_attempts: int = _MAX_ATTEMPTS) -> bytes:
    """Fetch a file. scikit-learn's `fetch_file` has no timeout."""
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return response.read()
    except (OSError, http.client.HTTPException) as error:
        is_absent = isinstance(error, urllib.error.HTTPError) and error.code == 404
        if is_absent or n_attempts == 1:
            raise
    time.sleep(_RETRY_SECONDS)
    return _download(url, n_attempts - 1)


def fetcher(load: Callable[[Cache], Bunch]) -> Callable[..., Any]:
    """Give a data set's loader the parameters that all fetchers have."""
    text = inspect.getdoc(load) or ""

    def fetch(
        *,
        data_home: str | os.PathLike | None = None,
        download_if_missing: bool = True,
        return_X_y: bool = False,
    ) -> Bunch | tuple:
        bunch = load(Cache(data_home, download_if_missing))
        bunch.DESCR = f"{text.splitlines()[0].removeprefix('Load ')} {bunch.DESCR}"
        return (bunch.graph, bunch.target) if return_X_y else bunch

    fetch.__signature__ = inspect.signature(fetch)  # type: ignore[attr-defined]
    update_wrapper(fetch, load, assigned=("__module__", "__name__", "__qualname__"))
    fetch.__doc__ = text.replace("Returns\n", _PARAMETERS + "Returns\n")
    return validate_params(_CONSTRAINTS)(fetch)
