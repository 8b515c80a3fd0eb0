"""A status line for long waits, shown only to someone who watches a terminal."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CLEAR_LINE = "\r\x1b[K"


def _is_watched() -> bool:
    """Tell whether stderr is a terminal that no worker would write to as well."""
    is_main = threading.current_thread() is threading.main_thread()
    is_main &= multiprocessing.parent_process() is None
    return is_main and sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a text in place of the last; erase it at the end."""
    has_shown = False

    def show(text: str) -> None:
        nonlocal has_shown
        if _is_watched():
            print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
            has_shown = True

    try:
        yield show
    finally:
        if has_shown:
            show("")
