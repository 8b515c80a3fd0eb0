"""`read_database`, against real SQLite, DuckDB and PostgreSQL, and folders."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy
from database_helpers import SHOP_KEYS, shop, shop_tables

from sklearn_linked.io import read_database, read_graph, write_graph

pytestmark = pytest.mark.filterwarnings("error")
BIG = 2**60


@pytest.fixture(scope="module")
def postgres():
    """The URL of a server of our own, which listens only on a temporary socket."""
    found = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    if not any(found) or os.name != "posix":
        pytest.skip("PostgreSQL's server programs are not installed")
    programs = Path(next(filter(None, found))).parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, timeout=120)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync")
        options = f"-k {folder} -c listen_addresses='' -c fsync=off -c timezone=UTC"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql+psycopg://tester@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def run_on_server(url, script):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with closing(engine.raw_connection()) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + script)
        connection.commit()
    return url


def run_on_file(connect, path, script):
    with closing(connect(path)) as connection:
        getattr(connection, "executescript", connection.execute)(script)
    return path


@pytest.fixture
def sqlite(tmp_path):
    return lambda script: run_on_file(sqlite3.connect, tmp_path / "a #?%.db", script)


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def create(request, tmp_path, sqlite):
    """A function that runs a script on a new database, and returns its source."""
    if request.param == "postgres":
        url = request.getfixturevalue("postgres")
        return lambda script: run_on_server(url, script)
    if request.param == "duckdb":
        return lambda script: run_on_file(duckdb.connect, tmp_path / "shop.db", script)
    return sqlite


SHOP = f"""
CREATE TABLE customers (id BIGINT PRIMARY KEY, zip TEXT, born DATE, email TEXT UNIQUE);
CREATE TABLE orders (
    customer BIGINT REFERENCES customers (id), amount DECIMAL(8, 2), placed TIMESTAMP
);
INSERT INTO customers VALUES
    ({BIG + 1}, '007', '1990-02-01', 'a@x'), ({BIG + 2}, NULL, NULL, 'b@x');
INSERT INTO orders VALUES
    ({BIG + 2}, 1.5, '2024-01-31 10:00:00'),
    (NULL, 2, '2024-02-01 00:00:00'),
    ({BIG + 2}, NULL, '2024-02-09 00:00:00');
"""


def test_declared_keys_and_exact_values(create):
    db = read_database(create(SHOP), times={"orders": "placed"})
    assert db.primary_keys == {"customers": "id"}
    assert db.foreign_keys == {"orders.customer": "customers"}
    customers, orders = db.tables["customers"], db.tables["orders"]
    assert orders["customer"].tolist() == [BIG + 2, pd.NA, BIG + 2]
    np.testing.assert_array_equal(orders["amount"], [1.5, 2, np.nan])
    assert orders["placed"][0] == pd.Timestamp("2024-01-31 10:00")
    assert customers["born"].tolist() == [pd.Timestamp("1990-02-01"), pd.NaT]
    assert customers["zip"].fillna("gap").tolist() == ["007", "gap"]
    counts = db.targets("customers", "orders", horizon="7D", at="2024-01-31")[1]
    assert counts.tolist() == [0, 1]


def test_arguments_add_and_override(create):
    source = create(SHOP)
    db = read_database(source, primary_keys={"customers": "email"})
    assert db.tables["orders"]["customer"].fillna("").tolist() == ["b@x", "", "b@x"]
    assert (
        read_database(source, foreign_keys={"orders.customer": None}).foreign_keys == {}
    )
    assert list(read_database(source, tables=["orders"]).tables) == ["orders"]
    assert read_database(source).times == {}
    with pytest.raises(ValueError, match="'orders'.*'plcaed'.*'placed'"):
        read_database(source, times={"orders": "plcaed"})


def test_names_are_quoted(create):
    table = '"Order ""x""; DROP TABLE y; 50% :a.b"'
    db = read_database(
        create(
            f'CREATE TABLE {table} ("select" INT PRIMARY KEY, "a b%" INT);'
            f'CREATE TABLE y ("From" INT REFERENCES {table} ("select"));'
            f"INSERT INTO {table} VALUES (1, 5); INSERT INTO y VALUES (1);"
        )
    )
    name = 'Order "x"; DROP TABLE y; 50% :a.b'
    assert db.foreign_keys == {"y.From": name}
    assert db.tables[name].to_dict("list") == {"select": [1], "a b%": [5]}


def test_composite_keys(create):
    db = read_database(
        create("""
        CREATE TABLE lines (bill INT, line INT, price INT, PRIMARY KEY (bill, line));
        CREATE TABLE refunds (
            b INT, l INT, FOREIGN KEY (b, l) REFERENCES lines (bill, line)
        );
        CREATE TABLE tags (a INT, b INT, PRIMARY KEY (a, b));
        INSERT INTO lines VALUES (1, 1, 10), (1, 2, 20), (2, 1, 30);
        INSERT INTO refunds VALUES (2, 1), (1, NULL), (1, 2);
        """)
    )
    assert db.primary_keys == {"lines": "bill+line"}
    assert db.foreign_keys == {"refunds.b+l": "lines"}
    assert db.tables["refunds"]["b+l"].dropna().to_dict() == {0: (2, 1), 2: (1, 2)}
    assert db.rows("lines", [(1, 2)]).ids.tolist() == [(1, 2)]
    assert db.tables["tags"].shape == (0, 2)


def test_undeclared_keys_are_suggested_and_never_guessed(create):
    source = create(SHOP.replace("REFERENCES customers (id)", ""))
    advice = "foreign_keys={'orders.customer': 'customers'}.*'orders': 'placed'"
    with pytest.raises(ValueError, match=f"never guessed.*{advice}"):
        read_database(source)
    assert read_database(source, foreign_keys={}).foreign_keys == {}


def test_a_server_is_read_through_an_engine_and_never_written(postgres):
    run_on_server(
        postgres,
        """
        CREATE TABLE visits (id UUID PRIMARY KEY, seen TIMESTAMPTZ, ok BOOL);
        INSERT INTO visits VALUES (gen_random_uuid(), '2024-01-01 09:00+09', NULL);
        CREATE SEQUENCE counter; CREATE VIEW counting AS SELECT nextval('counter');
        """,
    )
    engine = sqlalchemy.create_engine(postgres)
    visits = read_database(engine, times={"visits": "seen"}).tables["visits"]
    assert visits["seen"][0] == pd.Timestamp("2024-01-01", tz="UTC")
    assert isinstance(visits["id"][0], str)
    with pytest.raises(ValueError, match="read-only transaction"):
        read_database(engine, tables=["counting"])
    with engine.begin() as connection:  # the caller's engine can still write
        connection.exec_driver_sql("DELETE FROM visits")
    engine.dispose()
    with pytest.raises(ValueError, match="cannot be read.*absent") as caught:
        read_database(postgres.replace("@/postgres", ":secret@/absent"))
    assert "secret" not in str(caught.value)


def test_a_sqlite_file_is_never_changed_or_created(tmp_path):
    path = run_on_file(sqlite3.connect, tmp_path / "shop.db", SHOP)
    content, engine = path.read_bytes(), sqlalchemy.create_engine(f"sqlite:///{path}")
    for source in (path, str(engine.url), engine.url, engine):
        assert len(read_database(source).tables["orders"]) == 3
    engine.dispose()
    with pytest.raises(FileNotFoundError):
        read_database(f"sqlite:///{tmp_path}/absent.db")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)
    with pytest.raises(ValueError, match="read_database"):
        read_graph(path)
    path.write_bytes(content[:200])
    with pytest.raises(ValueError, match=r"shop\.db: .*cannot be read"):
        read_database(path)


def test_what_only_sqlite_allows(sqlite):
    source = sqlite("""
        CREATE TABLE People (Id INTEGER PRIMARY KEY, age INT, seen DATETIME, x);
        CREATE TABLE calls (who REFERENCES people, whom REFERENCES PEOPLE (ID), at);
        INSERT INTO People VALUES (1, '', '2024-01-01T09:00+09:00', 0.5);
        INSERT INTO People VALUES (2, 40, NULL, '');
        INSERT INTO calls VALUES (1, 2, 20241231), (2, 1, 20250101);
    """)
    db = read_database(source, times={"calls": "at"})
    assert db.foreign_keys == {"calls.who": "People", "calls.whom": "People"}
    np.testing.assert_array_equal(db.tables["People"]["age"], [np.nan, 40])
    np.testing.assert_array_equal(db.tables["People"]["x"], [0.5, np.nan])
    assert str(db.tables["People"]["seen"][0]) == "2024-01-01 09:00:00+09:00"
    assert db.tables["calls"]["at"].diff()[1] == pd.Timedelta(days=1)


def test_null_stays_a_gap_in_a_column_of_text_and_numbers(sqlite):
    source = sqlite("CREATE TABLE t (x); INSERT INTO t VALUES (1), ('a'), (NULL);")
    assert read_database(source).tables["t"]["x"].fillna("").tolist() == ["1", "a", ""]


def assert_same_database(left, right, **options):
    for part in SHOP_KEYS:
        assert getattr(left, part) == getattr(right, part)
    assert left.tables.keys() == right.tables.keys()
    for name, table in left.tables.items():
        pd.testing.assert_frame_equal(table, right.tables[name], **options)


def parquet_parts(table, path):
    path.mkdir()
    table[:9].to_parquet(path / "part-0.parquet", index=False)
    table[9:].to_parquet(path / "part-1.parquet", index=False)


WRITERS = {
    ".csv": pd.DataFrame.to_csv,
    ".CSV": lambda table, path: table.to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False
    ),
    ".tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
    ".parquet": lambda table, path: table.set_index(table.columns[0]).to_parquet(path),
    "": parquet_parts,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_folder_gives_the_tables_that_were_written(tmp_path, suffix):
    for name, table in shop_tables(20).items():
        WRITERS[suffix](table, tmp_path / f"{name}{suffix}")
    (tmp_path / "README.md").write_text("notes")
    db = read_database(tmp_path, **SHOP_KEYS)
    assert_same_database(db, shop(shop_tables(20)), check_dtype=False)
    with pytest.raises(ValueError, match="'orders.customer': 'customers'.*orders.sku"):
        read_database(tmp_path)


@pytest.mark.parametrize(
    "ids, cells, expected",
    [
        ("7\n007", "7,1\n,2", ["7", None]),
        (f"7\n{2**59 + 1}", f"{2**59 + 1},1\nNULL,2", [2**59 + 1, None]),
        ("7\n8", "8.0,1\n,2", [8, None]),
        ("NA\nNew Zealand", "NA,1\n New Zealand ,2", ["NA", "New Zealand"]),
    ],
)
def test_keys_in_text_files_get_one_exact_type(write, tmp_path, ids, cells, expected):
    write(f"id\n{ids}\n", "a.csv")
    write(f"a,n\n{cells}\n", "b.csv")
    db = read_database(tmp_path, primary_keys={"a": "id"}, foreign_keys={"b.a": "a"})
    assert db.tables["b"]["a"].to_numpy(object, na_value=None).tolist() == expected


def test_ambiguous_cells_name_their_table_and_the_argument(write, tmp_path):
    write('day,amount\n1/2/2024,"1,234"\n', "sales.csv")
    options = {"times": {"sales": "day"}}
    with pytest.raises(ValueError, match="'sales'.*'day', line 2.*dayfirst="):
        read_database(tmp_path, **options)
    with pytest.raises(ValueError, match="'sales'.*'amount', line 2.*decimal="):
        read_database(tmp_path, dayfirst=True, **options)
    sales = read_database(tmp_path, dayfirst=True, decimal=".", **options).tables[
        "sales"
    ]
    assert sales.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1234]


def test_other_sources_are_refused(write, tmp_path):
    with pytest.raises(ValueError, match="Found no tables"):
        read_database(tmp_path)
    with pytest.raises(ValueError, match="pass their folder"):
        read_database(write("a,b\n1,2\n"))
    with pytest.raises(TypeError, match=r"Database\(tables\)"):
        read_database(shop_tables(5))


def test_a_database_saves_and_loads_like_a_graph(tmp_path):
    tables = shop_tables(20)
    tables["orders"]["placed"] = tables["orders"]["placed"].dt.tz_localize("Asia/Tokyo")
    db, path = shop(tables), tmp_path / "shop.graph"
    write_graph(db, path)
    assert_same_database(read_graph(path), db)
    assert_same_database(read_database(path), db)
    assert read_database(path, times={"orders": None}).times == {}


def test_what_was_read_can_be_saved(create, tmp_path):
    db = read_database(create(SHOP + "ALTER TABLE orders ADD COLUMN slot TIME;"))
    write_graph(db, tmp_path / "saved")
    assert_same_database(read_database(tmp_path / "saved"), db)


ORDERS = pd.DataFrame({"customer": [1, 2, 3], "year": [2023, 2024, 2024]})


def write_partitions(table, folder, column, writer):
    if writer == "pandas":
        table.to_parquet(folder, partition_cols=[column])
    elif writer == "polars":
        pl.from_pandas(table).write_parquet(folder, partition_by=column)
    else:
        duckdb.from_df(table).write_parquet(str(folder), partition_by=[column])


@pytest.mark.parametrize("writer", ["pandas", "polars", "duckdb"])
def test_a_partitioned_folder_keeps_its_partition_column(tmp_path, writer):
    folder = tmp_path / "orders"
    write_partitions(ORDERS, folder, "year", writer)
    found = read_database(tmp_path, foreign_keys={}).tables["orders"]
    assert found.to_dict("list") == ORDERS.to_dict("list")


@pytest.mark.parametrize("name", ["% off", "#", "# of items"])
def test_a_header_that_starts_like_a_comment_is_a_header(tmp_path, name):
    frame = ORDERS.rename(columns={"customer": name})
    frame.to_csv(tmp_path / "orders.csv", index=False)
    found = read_database(tmp_path, foreign_keys={}).tables["orders"]
    assert found.to_dict("list") == frame.to_dict("list")


def test_a_comment_above_a_header_stays_a_comment(write, tmp_path):
    write("# exported today, by us\n" + ORDERS.to_csv(index=False), "orders.csv")
    found = read_database(tmp_path, foreign_keys={}).tables["orders"]
    assert found.to_dict("list") == ORDERS.to_dict("list")


def test_files_that_may_be_tables_are_named_and_can_be_asked_for(tmp_path):
    ORDERS.to_csv(tmp_path / "orders.csv", index=False)
    ORDERS.to_excel(tmp_path / "visits.xlsx", index=False)
    (tmp_path / "returns").mkdir()
    ORDERS.to_parquet(tmp_path / "returns" / "2024-01.parquet")
    with pytest.warns(UserWarning, match=r"Left out \['returns', 'visits'\]"):
        assert list(read_database(tmp_path, foreign_keys={}).tables) == ["orders"]
    db = read_database(tmp_path, foreign_keys={}, tables=["returns", "visits"])
    for found in db.tables.values():
        assert found.to_dict("list") == ORDERS.to_dict("list")


def test_an_unnamed_index_is_kept_if_it_is_text(tmp_path):
    ORDERS.set_axis([*"abc"]).to_csv(tmp_path / "named.csv")
    ORDERS.to_csv(tmp_path / "counted.csv")
    tables = read_database(tmp_path, foreign_keys={}).tables
    assert tables["named"].iloc[:, 0].tolist() == [*"abc"]
    assert list(tables["counted"]) == list(ORDERS)


@pytest.mark.parametrize("writer", ["pandas", "polars", "duckdb"])
@pytest.mark.parametrize("ids", [["007", "7", "08"], [BIG // 2, 7, 8]])
def test_ids_in_the_names_of_partitions_stay_exact(tmp_path, writer, ids):
    links, folder = pd.DataFrame({"source": ids, "target": ids[::-1]}), tmp_path / "t"
    write_partitions(links, folder, "source", writer)
    found = read_database(tmp_path).tables["t"]
    assert sorted(found["source"]) == sorted(ids)
    graph = read_graph(folder, bipartite=True)
    assert sorted(graph.edges.pairs.tolist()) == sorted(links.to_numpy().tolist())


def test_a_foreign_key_may_spell_its_column_in_another_case(tmp_path):
    script = """CREATE TABLE people (id INT PRIMARY KEY); INSERT INTO people VALUES (1);
        CREATE TABLE pay (payer INT, FOREIGN KEY (PAYER) REFERENCES people (ID))"""
    db = read_database(run_on_file(duckdb.connect, tmp_path / "t.db", script))
    assert db.foreign_keys == {"pay.payer": "people"}


def test_duckdb_s_intervals_are_durations(tmp_path):
    script = """CREATE TABLE t (id INT, "it took" INTERVAL);
        INSERT INTO t VALUES (1, '1 month 3 hours'), (2, NULL)"""
    db = read_database(run_on_file(duckdb.connect, tmp_path / "t.db", script))
    write_graph(db, tmp_path / "saved")
    took = read_database(tmp_path / "saved").tables["t"]["it took"]
    assert took.dtype.kind == "m"
    assert took.tolist() == [pd.Timedelta(days=30, hours=3), pd.NaT]


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ"])
def test_duckdb_s_infinite_dates_are_missing(tmp_path, kind):
    script = f"""CREATE TABLE plans (ends {kind});
        INSERT INTO plans VALUES ('infinity'), ('2024-01-31'), ('-infinity')"""
    with pytest.warns(UserWarning, match="2 infinite date.*plans.ends"):
        db = read_database(run_on_file(duckdb.connect, tmp_path / "t.db", script))
    days = db.tables["plans"]["ends"].dt.day
    np.testing.assert_array_equal(days, [np.nan, 31, np.nan])


def test_a_server_s_unreadable_value_names_its_table(postgres):
    script = "CREATE TABLE plans (ends DATE); INSERT INTO plans VALUES ('infinity')"
    with pytest.raises(ValueError, match="'plans'.*infinity"):
        read_database(run_on_server(postgres, script))


def test_a_first_column_of_structs_is_no_key(tmp_path):
    pd.DataFrame({"address": [{"zip": 1}, {"zip": 2}], "id": [1, 2]}).to_parquet(
        tmp_path / "people.parquet"
    )
    assert read_database(tmp_path).tables["people"].address[1] == {"zip": 2}


PEOPLE = "CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO u VALUES (1), (2);"
TO_U = "REFERENCES u (id)"


@pytest.mark.parametrize(
    "columns, given",
    [
        (f"payer INT {TO_U}, payee INT {TO_U}", None),
        (f"payer INT, payee INT {TO_U}, FOREIGN KEY (payer) {TO_U}", None),
        (f"payer INT {TO_U}, payee INT, FOREIGN KEY (payee) {TO_U}", None),
        (f"payer INT {TO_U}, payee INT {TO_U}", {"pay.payee": "u"}),
        (f"payer INT {TO_U}, payee INT", {"pay.payee": "u"}),
        (f"payer INT, payee INT {TO_U}", {"pay.payer": "u"}),
    ],
)
def test_declared_keys_follow_the_columns(create, columns, given):
    script = f"{PEOPLE} CREATE TABLE pay ({columns}); INSERT INTO pay VALUES (1, 2);"
    db = read_database(create(script), foreign_keys=given)
    assert list(db.foreign_keys) == ["pay.payer", "pay.payee"]
    assert db.graph("pay", directed=True).edges.pairs.tolist() == [[1, 2]]


def test_composite_keys_follow_the_columns(create):
    source = create("""
        CREATE TABLE u (shop INT, id INT, PRIMARY KEY (shop, id));
        CREATE TABLE pay (
            shop INT, payer INT, payee INT, clerk INT,
            FOREIGN KEY (clerk, shop) REFERENCES u (shop, id),
            FOREIGN KEY (shop, payee) REFERENCES u (shop, id),
            FOREIGN KEY (shop, payer) REFERENCES u (shop, id)
        );
    """)
    keys = ["pay.shop+payer", "pay.shop+payee", "pay.clerk+shop"]
    assert list(read_database(source).foreign_keys) == keys


def test_keys_that_are_all_given_keep_their_order(sqlite):
    source = sqlite(f"{PEOPLE} CREATE TABLE pay (a INT {TO_U}, b INT {TO_U});")
    db = read_database(source, foreign_keys={"pay.b": "u", "pay.a": "u"})
    assert list(db.foreign_keys) == ["pay.b", "pay.a"]


@pytest.mark.parametrize(
    "own, other", [("INT", "TEXT"), ("REAL", "TEXT"), ("TEXT", "INT"), ("TEXT", "REAL")]
)
def test_a_key_finds_a_unique_column_of_another_type(sqlite, own, other):
    source = sqlite(f"""
        CREATE TABLE c (id INTEGER PRIMARY KEY, code {other} UNIQUE);
        CREATE TABLE o (c {own} REFERENCES c (code));
        INSERT INTO c VALUES (1, 10), (2, 20), (3, NULL);
        INSERT INTO o VALUES (20), (NULL), (10), (30);
    """)
    with pytest.warns(UserWarning, match="^1 dangling"):
        assert read_database(source).tables["o"]["c"].tolist() == [2, pd.NA, 1, pd.NA]


def test_a_composite_key_finds_columns_of_other_types(sqlite):
    source = sqlite(f"""
        CREATE TABLE c (a TEXT, b INT, PRIMARY KEY (a, b));
        CREATE TABLE o (a INT, b TEXT, FOREIGN KEY (a, b) REFERENCES c);
        INSERT INTO c VALUES ({BIG}, 1), ({BIG + 1}, 1), ('x', 1);
        INSERT INTO o VALUES ({BIG + 1}, 1), (NULL, 1);
    """)
    keys = read_database(source).tables["o"]["a+b"]
    assert keys.dropna().tolist() == [(str(BIG + 1), 1)]


@pytest.mark.parametrize(
    "path",
    ["visits/2023.csv", "visits/2023/01.tsv.gz", "visits.jsonl", "visits.json.gz"],
)
def test_tables_that_cannot_be_read_are_named(write, tmp_path, path):
    write("id,n\n1,2\n", "orders.csv")
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    write('{"id":1,"n":2}\n{"id":2,"n":2}\n' if "json" in path else "id\n1\n", path)
    with pytest.warns(UserWarning, match=r"Left out \['visits'\].*as one CSV file"):
        read_database(tmp_path)
    with pytest.raises(ValueError, match="visits.*(one CSV file|hold Parquet files)"):
        read_database(tmp_path, tables=["visits"])


@pytest.mark.parametrize("name", ["returns.txt", "returns.TXT.gz", "returns.dat"])
def test_text_files_are_named_and_can_be_asked_for(write, tmp_path, name):
    write("id,n\n1,2\n", "orders.csv")
    ORDERS.to_csv(tmp_path / name, sep="\t", index=False)
    (tmp_path / "docs").mkdir()
    for notes in ("README.txt", "LICENSE.txt", "requirements.txt", "docs/readme.txt"):
        write("notes", notes)
    with pytest.warns(UserWarning, match=r"Left out \['returns'\].*tables="):
        read_database(tmp_path)
    found = read_database(tmp_path, tables=["returns"]).tables["returns"]
    assert found.to_dict("list") == ORDERS.to_dict("list")
