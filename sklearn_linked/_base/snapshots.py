"""Consistent views of estimators that another thread may be updating.

Fitted state is never changed in place, only replaced. So a shallow copy stays whole.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from sklearn.base import BaseEstimator

T = TypeVar("T")
_Method = TypeVar("_Method", bound=Callable[..., Any])

# Held only while dicts are copied or swapped.
_swap_lock = threading.Lock()
# By an estimator's id, for as long as an update holds or awaits the lock.
_update_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()


@contextmanager
def update_lock(objects: Iterable[object]) -> Iterator[None]:
    """Lock these estimators, so that concurrent updates do not undo each other."""
    estimators = [part for part in objects if isinstance(part, BaseEstimator)]
    with ExitStack() as stack:
        # One order for all callers, so that no two wait for each other.
        for estimator in sorted(estimators, key=id):
            with _swap_lock:
                lock = _update_locks.setdefault(id(estimator), threading.RLock())
            stack.enter_context(lock)
        yield


def with_update_lock(method: _Method) -> _Method:
    """Decorate a method so that it holds its estimator's update lock."""

    @wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        with update_lock([self]):
            return method(self, *args, **kwargs)

    return cast(_Method, call)


def snapshot(estimator: T) -> T:
    """Return a copy that shares the present state and cache, and misses later ones."""
    copied = object.__new__(type(estimator))
    copied.__dict__ = estimator.__dict__.copy()
    return copied


def snapshots(estimators: Sequence[T]) -> list[T]:
    """Return copies of several estimators, all from before a `commit` or after it."""
    with _swap_lock:
        return [snapshot(estimator) for estimator in estimators]


def commit(estimators: Sequence[T], copies: Sequence[T]) -> None:
    """Give each estimator the state of its copy, all in one step."""
    with _swap_lock:
        for estimator, copied in zip(estimators, copies, strict=True):
            estimator.__dict__ = copied.__dict__


def on_snapshot(method: _Method) -> _Method:
    """Decorate a read-only method so that concurrent updates do not affect it."""

    @wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return method(snapshot(self), *args, **kwargs)

    return cast(_Method, call)
