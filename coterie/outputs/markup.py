"""GraphML and GEXF, written a column at a time: igraph's writer numbers the nodes, and NetworkX's is slow."""

from collections.abc import Callable
from typing import BinaryIO

import polars as pl

from coterie.errors import InputError
from coterie.outputs.tables import as_cells

NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
ROWS_AT_ONCE = 262_144


def _escaped(texts: pl.Series, what: str) -> pl.Series:
    if len(odd := texts.filter(texts.str.contains(NOT_XML))):
        raise InputError(
            f"XML cannot hold the control character in {odd[0][:80]!r}, {what}. Export to .parquet or .csv."
        )
    return texts.str.replace_many(ESCAPES)


def _kind(column: pl.Series) -> str:
    if column.dtype == pl.Boolean:
        return "boolean"
    if column.dtype.is_integer():
        return "long" if column.cast(pl.Int64, strict=False).count() == column.count() else "string"
    return "double" if column.dtype.is_numeric() else "string"


def _text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.replace({"inf": "Infinity", "-inf": "-Infinity"})
    return _escaped(text, f"in the column {column.name!r}") if column.dtype == pl.String else text


class _Document:
    """The nodes as escaped text: `id`, then a column `d0`, `d1`, … for each attribute."""

    def __init__(self, file: BinaryIO, ids: pl.Series, table: pl.DataFrame) -> None:
        columns = as_cells(table).get_columns()
        names = _escaped(pl.Series([column.name for column in columns]), "a column's name")
        self.file = file
        self.keys = [(f"d{at}", names[at], _kind(column)) for at, column in enumerate(columns)]
        self.nodes = pl.DataFrame(
            {"id": _escaped(ids, "a node's id")} | {f"d{at}": _text(each) for at, each in enumerate(columns)}
        )

    def write(self, *lines: str) -> None:
        self.file.write("".join(f"{line}\n" for line in lines).encode())

    def values(self, form: Callable[[str], str]) -> pl.Expr:
        return pl.concat_str([pl.format(form(key), key) for key, _, _ in self.keys], ignore_nulls=True)

    def write_rows(self, rows: pl.DataFrame, line: pl.Expr) -> None:
        for part in rows.iter_slices(ROWS_AT_ONCE):
            part.select(line).write_csv(self.file, include_header=False, quote_style="never")

    def write_edges(self, edges: pl.DataFrame, form: str) -> None:
        ends = (pl.lit(self.nodes["id"]).gather(pl.col(end)) for end in ("source", "target"))
        self.write_rows(edges.with_row_index(), pl.format(form, "index", *ends, "weight"))


def write_graphml(file: BinaryIO, table: pl.DataFrame, edges: pl.DataFrame) -> None:
    # igraph reads & in an id as &#38;, but reads data exactly, so the ids are also a column.
    document = _Document(file, table.to_series(), table)
    document.write(
        DECLARATION,
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'<key id="{key}" for="node" attr.name="{name}" attr.type="{kind}"/>'
            for key, name, kind in document.keys
        ),
        '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>',
        '<graph edgedefault="undirected">',
    )
    values = document.values(lambda key: f'<data key="{key}">{{}}</data>')
    document.write_rows(document.nodes, pl.format('<node id="{}">{}</node>', "id", values))
    document.write_edges(edges, '<edge id="e{}" source="{}" target="{}"><data key="weight">{}</data></edge>')
    document.write("</graph>", "</graphml>")


def write_gexf(file: BinaryIO, table: pl.DataFrame, edges: pl.DataFrame) -> None:
    document = _Document(file, table.to_series(), table[:, 1:])
    document.write(
        DECLARATION,
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">',
        '<graph defaultedgetype="undirected" mode="static">',
        '<attributes class="node" mode="static">',
        *(f'<attribute id="{key}" title="{name}" type="{kind}"/>' for key, name, kind in document.keys),
        "</attributes>",
        "<nodes>",
    )
    label = pl.coalesce(
        *(key for key, name, kind in document.keys if (name.lower(), kind) == ("label", "string")), "id"
    )
    values = document.values(lambda key: f'<attvalue for="{key}" value="{{}}"/>')
    line = pl.format('<node id="{}" label="{}"><attvalues>{}</attvalues></node>', "id", label, values)
    document.write_rows(document.nodes, line)
    document.write("</nodes>", "<edges>")
    document.write_edges(edges, '<edge id="{}" source="{}" target="{}" weight="{}"/>')
    document.write("</edges>", "</graph>", "</gexf>")
