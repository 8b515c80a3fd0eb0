"""Imports of packages that come with an extra."""

import importlib
from types import ModuleType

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
