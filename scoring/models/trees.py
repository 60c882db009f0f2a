"""Fitted trees, scored as scikit-learn scores them but without a call for each tree.

Its own `predict` takes 17 ms for one row of the default model, nearly all of it overhead.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.arrays import Floats, Ints

# Few enough that a block's masks stay in the processor's cache.
_BLOCK_ROWS = 256
_MOST_LEAVES = 16
# Some shortcuts pay only from the first, and take too much memory past the second.
_MANY_ROWS, _MOST_ROWS = 1_000, 16_384


class LeafTables:
    """The log-odds of binary `HistGradientBoostingClassifier`s, added up.

    A split that sends a row right rules out the leaves on its left, and the row ends in the
    leftmost leaf that is left (QuickScorer; Lucchese et al., 2015). So each input has a table, with
    a line for each range of its values and a bit for each leaf of each tree.
    """

    def __init__(self, *models: Any) -> None:
        trees = [(model, tree) for model in models for (tree,) in model._predictors]
        self._baseline = sum(model._baseline_prediction.item() for model in models)
        self._leaves = np.zeros((len(trees), _MOST_LEAVES))
        splits = defaultdict(list)
        for number, (model, tree) in enumerate(trees):
            for node, left_leaves in self._walk(tree.nodes, number):
                column, known = _columns(model)[node["feature_idx"]]
                splits[column].append((number, tree, node, known, left_leaves))

        self._tables = {}
        for column, found in splits.items():
            is_category = found[0][3] is not None
            edges = [
                known if is_category else [node["num_threshold"]] for *_, node, known, _ in found
            ]
            # Each stands for the values up to it, and NaN sorts last.
            values = np.unique(np.concatenate([*edges, [np.inf, np.nan]]))
            table = np.full((len(values), len(trees)), 2**_MOST_LEAVES - 1, np.uint16)
            for number, tree, node, known, left_leaves in found:
                table[~_goes_left(values, tree, node, known), number] &= ~np.uint16(left_leaves)
            self._tables[column] = values, is_category, table

    def log_odds(self, matrix: Floats) -> Floats:
        """A value (n,) for each row (n, inputs)."""
        if len(matrix) > _MOST_ROWS:
            return np.concatenate([self.log_odds(half) for half in np.array_split(matrix, 2)])
        lines, columns = [], np.ascontiguousarray(matrix.T)
        for column, (values, is_category, table) in self._tables.items():
            places = _places(values, columns[column])
            if is_category:
                places[values[places] != columns[column]] = len(values) - 1
            lines.append((table, places))
        trees, totals = len(self._leaves), np.empty(len(matrix))
        firsts = np.arange(trees, dtype=np.min_scalar_type(self._leaves.size)) * _MOST_LEAVES
        for start in range(0, len(matrix), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            possible = np.full((len(totals[block]), trees), 2**_MOST_LEAVES - 1, np.uint16)
            for table, places in lines:
                possible &= table.take(places[block], axis=0)
            below_lowest_bit = np.bitwise_count((possible - 1) & ~possible)
            totals[block] = self._leaves.take(firsts + below_lowest_bit).sum(axis=1)
        return totals + float(self._baseline)

    def _walk(self, nodes: Any, number: int) -> list[tuple[Any, int]]:
        """Store a tree's leaves from the left, and return each split with its left leaves' bits."""
        splits = []

        def visit(node: Any, first: int) -> int:
            if node["is_leaf"]:
                self._leaves[number, first] = node["value"]
                return first + 1
            middle = visit(nodes[node["left"]], first)
            splits.append((node, 2**middle - 2**first))
            return visit(nodes[node["right"]], middle)

        visit(nodes[0], 0)
        return splits


@lru_cache(maxsize=8)
def leaf_tables(*models: Any) -> LeafTables:
    """Kept here rather than on the models, so that they are never stored with them."""
    return LeafTables(*models)


def forest_votes(forest: Any, matrix: Floats) -> Floats:
    """A fitted forest's mean vote (n,) for the second class, on rows (n, inputs) with no gaps."""
    rows, votes = np.ascontiguousarray(matrix, np.float32), np.zeros(len(matrix))
    trees, order = [each.tree_ for each in forest.estimators_], np.arange(len(rows))
    if len(rows) >= _MANY_ROWS:
        # With like rows together, the processor guesses more of their turns.
        order = np.lexsort([tree.apply(rows).astype(np.uint16) for tree in trees[:4]])
        rows = rows.take(order, axis=0)
    for tree in trees:
        votes += tree.predict(rows)[:, 1]
    votes[order] = votes.copy()
    return votes / len(trees)


def _places(values: Floats, column: Floats) -> Ints:
    """`searchsorted`, for values that end in NaN. Counting them has no branch to guess wrong."""
    if len(column) < _MANY_ROWS or len(values) > 2**8:
        return values.searchsorted(column)
    places: Ints = (column > values[:, None]).view(np.uint8).sum(0, np.uint8).astype(np.int64)
    places[np.isnan(column)] = len(values) - 1
    return places


@lru_cache(maxsize=2)
def _columns(model: Any) -> list[tuple[int, Floats | None]]:
    """For each of a model's own features, which put categories first: its input and codes."""
    if model.is_categorical_ is None:
        return [(column, None) for column in range(model.n_features_in_)]
    categories = model._preprocessor.named_transformers_["encoder"].categories_
    known = [each[~np.isnan(each)] for each in categories]
    numbers = [(column, None) for column in np.flatnonzero(~model.is_categorical_).tolist()]
    return [*zip(np.flatnonzero(model.is_categorical_).tolist(), known, strict=True), *numbers]


def _goes_left(values: Floats, tree: Any, node: Any, known: Floats | None) -> NDArray[np.bool_]:
    if known is None:
        is_missing, is_left = np.isnan(values), values <= node["num_threshold"]
    else:
        words = tree.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4")
        bits = np.unpackbits(words.view(np.uint8), bitorder="little")[: len(known)]
        is_missing, is_left = ~np.isin(values, known), np.isin(values, known[bits == 1])
    return np.where(is_missing, bool(node["missing_go_to_left"]), is_left)
