"""Reading graphs and databases from users' files, and saving them."""

from ._database import read_database
from ._export import export_graph
from ._read import read_graph
from ._write import write_graph

__all__ = ["export_graph", "read_database", "read_graph", "write_graph"]
