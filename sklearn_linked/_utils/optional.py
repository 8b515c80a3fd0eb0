"""Imports of packages that come with an extra."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["LazyModule", "import_optional", "nx", "pa", "pc", "pd", "sa"]

_EXTRA_OF = {
    "pyarrow": "pandas",
    "openpyxl": "excel",
    "xlrd": "excel",
    "duckdb": "database",
    "sqlalchemy": "database",
    "distributed": "dask",
}


def import_optional(module: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        extra = _EXTRA_OF.get(package, package)
        raise ImportError(
            f"{purpose} needs {package}, which comes with sklearn_linked's "
            f'"{extra}" extra. In the checkout, run: pip install ".[{extra}]"'
        ) from error


class LazyModule:
    """A module that `import_optional` imports when one of its members is used."""

    def __init__(self, module: str, purpose: str) -> None:
        self._module, self._purpose = module, purpose

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # tools such as doctest probe for these
            raise AttributeError(name)
        return getattr(import_optional(self._module, self._purpose), name)


if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import pyarrow as pa
    import sqlalchemy as sa
else:
    nx = LazyModule("networkx", "Converting a graph, or using this file format,")
    pd = LazyModule("pandas", "Working with tables or dates")
    pa = LazyModule("pyarrow", "Reading a table")
    sa = LazyModule("sqlalchemy", "Reading a database")
pc = LazyModule("pyarrow.compute", "Reading a table")
