"""What the fetchers share: a cache of verified downloads, and their result."""

import hashlib
import http.client
import os
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.datasets import get_data_home
from sklearn.utils import Bunch

from .._utils.sklearn import validate_params
from .._utils.warnings import warn
from .._views import Graph
from ..io._write import atomic_write
from ._sources import FILES

BASE_URL = "https://raw.githubusercontent.com"
_MAX_ATTEMPTS = 4
_RETRY_SECONDS = 1
_TIMEOUT_SECONDS = 30

DataHome = str | os.PathLike | None
DataSet: TypeAlias = Bunch | tuple[Graph, np.ndarray | None]

validate_fetcher = validate_params(
    {
        "data_home": [str, os.PathLike, None],
        "download_if_missing": ["boolean"],
        "return_X_y": ["boolean"],
    }
)


class Cache(NamedTuple):
    """The folder of downloaded files, and whether more may be added."""

    data_home: DataHome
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


def as_requested(bunch: Bunch, return_X_y: bool) -> DataSet:
    """Return the whole bunch, or only its graph and target."""
    return (bunch.graph, bunch.target) if return_X_y else bunch
