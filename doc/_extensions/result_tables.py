"""Tables and single figures from results.json, so that none is typed by hand.

``.. results:: first second`` joins tables by their row names, or with ``:stack:`` puts
one under the other. ``:best:`` sets each row's best cell in bold, by its last score or
the one numbered. The role ``figure`` gives one cell, addressed as "table: row: column",
and ``.. conditions::`` the machines that measured the page's tables above it.
"""

import results
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective, SphinxRole


class Results(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True
    option_spec = {
        "rows": directives.unchanged,
        "best": lambda value: int(value or -1),
        "stack": directives.flag,
    }

    def run(self):
        self.env.note_dependency(results.PATH)
        names = self.arguments[0].split()
        self.state.document.setdefault("tables", []).extend(names)
        rows = (results.stacked if "stack" in self.options else results.joined)(names)
        # A table's columns stay together, even those that its first row lacks.
        parts = [results.joined([name]) for name in names]
        shown = [part[row] for part in parts for row in part if row in rows]
        columns = list(dict.fromkeys(name for cells in shown for name in cells))
        table = [[self.options.get("rows", ""), *columns]]
        for row, cells in rows.items():
            texts = {name: results.text(cell) for name, cell in cells.items()}
            if "best" in self.options:
                for name in results.best_columns(cells, self.options["best"]):
                    texts[name] = f"**{texts[name]}**"
            table.append([row, *(texts.get(name, "") for name in columns)])
        lines = [".. list-table::", "   :header-rows: 1", ""]
        for first, *rest in table:
            lines += [f"   * - {first}", *(f"     - {text}" for text in rest)]
        stored = results.read()
        commits = dict.fromkeys(stored[name]["conditions"]["commit"] for name in names)
        lines += ["", f":sub:`Measured at commit {', '.join(commits)}.`"]
        return self.parse_text_to_nodes("\n".join(lines))


class Conditions(SphinxDirective):
    def run(self):
        self.env.note_dependency(results.PATH)
        stored = results.read()
        runs = [stored[name]["conditions"] for name in self.state.document["tables"]]
        found = sorted({f"{run['machine']}; {run['versions']}." for run in runs})
        return [nodes.paragraph(text=f"Measured on {text}") for text in found]


class Figure(SphinxRole):
    def run(self):
        self.env.note_dependency(results.PATH)
        return [nodes.Text(results.figure(" ".join(self.text.split())))], []


def setup(app):
    app.add_directive("results", Results)
    app.add_directive("conditions", Conditions)
    app.add_role("figure", Figure())
    return {"parallel_read_safe": True}
