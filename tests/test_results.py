"""The results file, and the manual's figures that come from it."""

import re

import pytest
import results
import run

PAGES = "\n".join(p.read_text("utf-8") for p in (results.ROOT / "doc").glob("*.rst"))


def test_the_readme_shows_the_stored_figures():
    assert results.README.read_text("utf-8") == results.readme_with_headline()


def test_every_benchmark_is_stored_and_shown():
    assert results.read().keys() == run.all_tables().keys()
    drawn = re.findall(r"\.\. results::([\w\s]+?)\n *(?::|\n)", PAGES)
    quoted = re.findall(r":figure:`(\w+):", PAGES)
    assert {*" ".join(drawn).split(), *quoted} == results.read().keys()


def test_the_summary_follows_the_stored_ablations():
    stored = results.read()["paper_contributions"]["rows"]
    assert run.measure(run.all_tables()["paper_contributions"]) == stored


@pytest.mark.parametrize(
    "cell, shown",
    [
        ([0.91249, 0.7], ".912/.700"),
        ([1.0], "1.000"),
        ([-0.05], "-.050"),
        (1234.5, "1,230"),
        (0.04567, "0.0457"),
        (7, "7"),
        ("6, 7", "6, 7"),
    ],
)
def test_how_a_cell_is_shown(cell, shown):
    assert results.text(results.rounded(cell)) == shown


def test_storing_a_table_keeps_the_others(tmp_path):
    path, rows = tmp_path / "results.json", {"a b": {"c": [0.5, 0.25], "d": "1, 2"}}
    results.store("first", rows, {}, path)
    results.store("second", {}, {"threads": 2}, path)
    assert results.read(path) == {
        "first": {"conditions": {}, "rows": rows},
        "second": {"conditions": {"threads": 2}, "rows": {}},
    }


def test_ties_share_the_first_place_and_published_texts_take_none():
    cells = {"a": [0.1, 0.5], "b": [0.2, 0.5], "c": [0.3, 0.4], "d": ".9/.9"}
    assert results.best_columns(cells, -1) == {"a", "b"}
    assert results.best_columns(cells, 0) == {"c"}
