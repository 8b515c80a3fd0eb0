"""The examples in docstrings, the manual and the README run, and none is missing."""

import doctest
import importlib
import inspect
import pickle
import pkgutil
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import skops.io
from database_helpers import shop_tables
from numpydoc.docscrape import NumpyDocString

import sklearn_linked

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "doc").glob("*.rst"))
# Everyone knows these from scikit-learn, and the class's own example shows them.
NEED_NO_EXAMPLE = {
    "fit",
    "fit_transform",
    "get_feature_names_out",
    "get_metadata_routing",
    "plot",
    "set_output",
    "transform",
}


def public_names():
    """Map each public function and class to its path, such as "io.read_graph"."""
    modules = [sklearn_linked] + [
        importlib.import_module(f"sklearn_linked.{module.name}")
        for module in pkgutil.iter_modules(sklearn_linked.__path__)
        if not module.name.startswith("_")
    ]
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in modules
        for name in module.__all__
    }


def public_members(names):
    """Find the methods and properties written here; an inherited one comes once."""
    members = {}
    for path, owner in names.items():
        for base in owner.__mro__ if inspect.isclass(owner) else ():
            if base.__module__.partition(".")[0] == "sklearn_linked":
                for name, member in vars(base).items():
                    member = getattr(
                        member, "fget", getattr(member, "__func__", member)
                    )
                    if not name.startswith("_") and inspect.isfunction(member):
                        members.setdefault(member, f"{path}.{name}")
    return {path: member for member, path in members.items()}


def is_property(path):
    owner, _, name = path.rpartition(".")
    return owner in NAMES and isinstance(getattr(NAMES[owner], name), property)


NAMES = public_names()
DOCUMENTED = NAMES | public_members(NAMES)


@pytest.fixture(autouse=True)
def _leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def failures_in(text, name):
    """Run the examples in a text, and return the report of those that fail."""
    test = doctest.DocTestParser().get_doctest(
        text, {"__name__": "__main__"}, name, name, 0
    )
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.append)
    return "".join(report)


def test_the_walk_reaches_functions_classes_and_every_kind_of_member():
    assert DOCUMENTED.keys() >= {
        "sklearn_linked.io.read_graph",
        "sklearn_linked.Graph",
        "sklearn_linked.Graph.edges",
        "sklearn_linked.Graph.from_edgelist",
        "sklearn_linked.DropoutMFAE.recommend",
        "sklearn_linked.plots.EmbeddingDisplay.plot",
    }
    assert "Expected" in failures_in(">>> 1 + 1\n3", "a wrong example")


@pytest.mark.parametrize(
    "path", [path for path, item in DOCUMENTED.items() if ">>>" in (item.__doc__ or "")]
)
def test_docstring_examples(path):
    report = failures_in(inspect.getdoc(DOCUMENTED[path]), path)
    assert not report, report


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if ">>>" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_manual_examples(page):
    report = failures_in(page.read_text("utf-8"), page.name)
    assert not report, report


def test_readme_code():
    text = (ROOT / "README.md").read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks, "The README shows no code."
    with closing(sqlite3.connect("shop.sqlite")) as connection, connection:
        connection.executescript(
            "CREATE TABLE customers (id TEXT PRIMARY KEY);"
            "CREATE TABLE orders (customer REFERENCES customers, placed TIMESTAMP);"
        )
        tables = shop_tables(60)
        for name, columns in ("customers", ["id"]), ("orders", ["customer", "placed"]):
            table = tables[name][columns]
            table.to_sql(name, connection, if_exists="append", index=False)
    namespace = {"__name__": "__main__"}
    for block in blocks:
        exec(compile(block, "README.md", "exec"), namespace)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", DOCUMENTED)
def test_docstrings_are_complete(path):
    item = DOCUMENTED[path]
    assert item.__doc__, "It has no docstring."
    sections = NumpyDocString(inspect.getdoc(item))
    assert sections["Summary"]
    if is_property(path):
        return
    described = [
        name.strip(" *")
        for parameter in sections["Parameters"]
        for name in parameter.name.split(",")
    ]
    parameters = inspect.signature(item).parameters
    assert described == [name for name in parameters if name not in ("self", "cls")]
    if path.rpartition(".")[2] not in NEED_NO_EXAMPLE:
        assert any(">>>" in line for line in sections["Examples"]), "It has no example."


def test_the_reference_lists_every_public_name():
    listed, module = set(), None
    for line in (ROOT / "doc" / "api.rst").read_text("utf-8").splitlines():
        if line.startswith(".. currentmodule::"):
            module = line.split()[-1]
        elif re.fullmatch(r"   \w+", line):
            listed.add(f"{module}.{line.strip()}")
    assert listed == NAMES.keys()


@pytest.mark.parametrize("path", [p for p in NAMES if inspect.isclass(NAMES[p])])
def test_stored_files_name_classes_by_their_public_path(path):
    kind = NAMES[path]
    module, _, name = path.rpartition(".")
    assert pickle.dumps(kind, protocol=0).startswith(f"c{module}\n{name}\n".encode())
    assert skops.io.get_untrusted_types(data=skops.io.dumps(kind)) == [path]


def test_the_source_of_every_function_and_method_is_found():
    for path, item in DOCUMENTED.items():
        if not inspect.isclass(item):
            assert f"def {path.rpartition('.')[2]}(" in inspect.getsource(item), path


@pytest.mark.parametrize("path", DOCUMENTED)
def test_signatures_read_well_in_help(path):
    assert "numpy._typing" not in str(inspect.signature(DOCUMENTED[path]))
