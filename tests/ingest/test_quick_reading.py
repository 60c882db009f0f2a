"""What is read in bulk comes out as it would have a value at a time."""

import json

import pytest

from reviewqueue.ingest.fields.attributes import read_attributes
from reviewqueue.ingest.fields.conventions import Conventions
from reviewqueue.ingest.layouts.payments import partial_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.table import Chunk, Table


@pytest.mark.parametrize(
    "cell",
    [
        *("0", "-0", "0.50", "-999.9", "1e-05", "1000", "+1", ".5", "-.5", "1.", "1.e-5", "007"),
        *("-01", "01e-1", "1e2", "1e-100", "inf", "nan", " 1", "", "4111111111111111e-14"),
    ],
)
def test_a_cell_means_the_same_among_numbers_as_among_words(cell):
    def beside(neighbour):
        chunk = Chunk([1, 2, 3], {"a": [neighbour, cell, neighbour], "b": ["1"] * 3}, [])
        layout = partial_layout(Table(["a", "b"], 3, lambda: iter([chunk])), Mapping())
        conventions = Conventions(layout.table, layout.fields, layout.mapping)
        stored, content = read_attributes(chunk, layout, conventions)
        return stored[1], next(content)[1].as_py()

    assert beside("0.25") == beside("word")
    assert json.loads(beside("0.25")[0])["b"] == 1
