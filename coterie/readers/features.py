"""Columns that describe nodes, as unscaled numeric features."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from coterie.errors import InputError
from coterie.readers import canonical, numbering
from coterie.readers.canonical import Matrix
from coterie.readers.graph import Graph
from coterie.readers.table import Table, as_text, is_missing
from coterie.wording import count

FLOAT = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
VECTOR = rf"^[\[({{]\s*(?:{FLOAT}[\s,;]*)*[\])}}]$|^{FLOAT}(?:[\s,;|]+{FLOAT})+$"
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--\p{Han}\p{Hiragana}\p{Katakana}]{2,}"
Block = tuple[Matrix, list[str]]


def encode(where: str, graph: Graph, frame: pl.DataFrame) -> Graph:
    """Add the columns of `frame`, which has a row per node, to the graph's features."""
    blocks: list[Block] = []
    if graph.features is not None and graph.vocabulary is not None:
        blocks.append((graph.features, graph.vocabulary.to_list()))
    filled, skipped = 0, []
    for column in frame:
        values, names = _encode_column(where, column)
        if isinstance(values, np.ndarray) and (gaps := np.isnan(values)).any() and names:
            filled += int(gaps.sum())
            means = np.nansum(values, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
            values = np.where(gaps, means, values)
        if names:
            blocks.append((canonical.feature_matrix(f"{where}, column {column.name!r}", values), names))
        else:
            skipped.append(column.name)
    if not blocks:
        raise InputError(f"{where}: no column can serve as a feature. Add one beside the ids.")
    vocabulary = pl.Series("feature", [name for _, names in blocks for name in names])
    if (twice := vocabulary.is_duplicated()).any():
        raise InputError(
            f"{where}: two features are called {vocabulary.filter(twice)[0]!r}. Rename a column."
        )
    if any(sparse.issparse(values) for values, _ in blocks):
        features = sparse.hstack([sparse.csc_array(values) for values, _ in blocks])
    else:
        features = np.hstack([values for values, _ in blocks])
    graph = replace(graph, features=canonical.feature_matrix(where, features), vocabulary=vocabulary)
    if filled:
        graph = canonical.noted(
            graph, f"{count(filled, 'missing number')} among the features took the column's mean."
        )
    if skipped:
        listed = ", ".join(map(repr, skipped[:10]))
        graph = canonical.noted(
            graph, f"Not used as features, being empty or different for every node: {listed}."
        )
    return canonical.noted(graph, *canonical.lookalikes(vocabulary, "features"))


def _encode_column(where: str, column: pl.Series) -> Block:
    name, nothing = column.name, (np.empty((len(column), 0)), list[str]())
    if column.dtype in (pl.List, pl.Array):
        column = column.arr.to_list() if column.dtype == pl.Array else column
        if column.explode().dtype.is_numeric():
            return _vectors(where, column)
        return _counts(column.cast(pl.List(pl.String), strict=False), f"{name}=")
    if column.dtype.is_temporal():
        column = column.dt.epoch("s") if column.dtype in (pl.Date, pl.Datetime) else column.to_physical()
    if is_missing(column).all():
        return nothing
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64).to_numpy()[:, None], [name]
    text = as_text(column).str.normalize("NFKC").replace("", None)
    present = text.filter(~is_missing(text))
    if present.str.contains(VECTOR).all():
        return _vectors(where, text.str.extract_all(FLOAT).cast(pl.List(pl.Float64)))
    is_number = present.str.contains(f"^{FLOAT}$")
    numbers, odd = present.filter(is_number), present.filter(~is_number)
    if odd.is_empty() and (text != as_text(column)).any():  # Digits typed in full width.
        return _encode_column(where, text.cast(pl.Float64, strict=False))
    if 0 < len(odd) <= len(numbers) / 2 and numbers.n_unique() > min(20, len(numbers) / 2):
        raise InputError(
            f"{where}: column {name!r} holds numbers, but also {odd[0]!r}. Correct or empty that cell."
        )
    words = text.str.to_lowercase().str.extract_all(WORD)
    distinct, length = present.n_unique() / len(present), words.list.len().sum() / len(present)
    if length > 4 or (length > 1.5 and distinct > 0.5):
        return _counts(words, f"{name}:")
    if distinct == 1 and len(present) > 20:
        return nothing
    return _counts(text.to_frame().select(pl.concat_list(pl.first())).to_series(), f"{name}=")


def _vectors(where: str, column: pl.Series) -> Block:
    lengths = column.list.len().fill_null(0)
    sizes = sorted(set(lengths.unique()) - {0})
    if len(sizes) > 1:
        raise InputError(
            f"{where}: column {column.name!r} holds vectors of {sizes[0]} and of {sizes[-1]} numbers. "
            "Give them one length."
        )
    size = sizes[0] if sizes else 0
    values = np.full((len(column), size), np.nan)
    if size:
        values[lengths.to_numpy() > 0] = (
            column.filter(lengths > 0).explode().cast(pl.Float64).to_numpy().reshape(-1, size)
        )
    return values, [f"{column.name}[{at}]" for at in range(size)]


def _counts(terms: pl.Series, prefix: str) -> Block:
    """How often each term is in each node's list."""
    pairs = terms.to_frame("term").with_row_index("node").explode("term").drop_nulls()
    vocabulary = numbering.ordered(pairs["term"])
    cells = (pairs["node"].to_numpy(), numbering.positions(vocabulary, pairs["term"]))
    counts = sparse.csr_array((np.ones(len(pairs), np.float32), cells), shape=(len(terms), len(vocabulary)))
    return counts, (prefix + vocabulary).to_list()


def typed(table: Table) -> pl.DataFrame:
    """The columns in the same types, whichever format they came from."""
    columns = []
    for column in table.frame:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            column = _from_text(table, column.cast(pl.String).replace("", None))
        elif column.dtype.is_float():
            column = column.cast(pl.Float64).fill_nan(None)
        elif column.dtype.is_integer() and column.dtype not in (pl.UInt64, pl.Int128):
            column = column.cast(pl.Int64)
        columns.append(column)
    return pl.DataFrame(columns)


def _from_text(table: Table, text: pl.Series) -> pl.Series:
    """Numbers or booleans, where every cell is one and no code such as 007 would be lost."""
    missing = is_missing(text)
    present = text.filter(~missing)
    if present.is_empty() or present.str.contains(r"^-?0[0-9]|^\+|^[0-9]{19,}$").any():
        return text
    if present.str.contains(r"^-?[0-9]{1,18}$").all():
        return text.cast(pl.Int64, strict=False)
    if present.str.to_lowercase().is_in(["true", "false"]).all():
        return text.set(missing, None).str.to_lowercase() == "true"
    if present.str.contains(
        r"^[-−]?[0-9.,]+(?:[ '’\u00a0\u202f][0-9]{3}[0-9.,]*)*(?:[eE][-+]?[0-9]+)?$"
    ).all():
        numbers = table.numbers(text.name).fill_nan(None)
        return numbers if numbers.count() == len(present) else text
    return text
