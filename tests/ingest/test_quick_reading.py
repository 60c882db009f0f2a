"""What is read in bulk comes out as it would have a value at a time."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewqueue.errors import Refusal
from reviewqueue.ingest.fields.attributes import read_attributes
from reviewqueue.ingest.fields.conventions import Conventions
from reviewqueue.ingest.formats import json_reader
from reviewqueue.ingest.formats.files import bytes_source, read_table
from reviewqueue.ingest.formats.json_cutting import cut_document
from reviewqueue.ingest.layouts.payments import partial_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.table import Chunk, Table
from reviewqueue.registry.attribute_frames import attribute_frame

NAMES = ["a", "b", "c", "x:y", 'q\\"', "\\u0061", "attributes.a", "attributes", ""]
NUMBERS = ["0", "-1.50", "1e-05", "12345678901234567890"]
OTHERS = [
    *('"w"', '""', '"12:30"', '"\\u003a"', '"\\u0000"', '"\\ud800"', '"\x00"', "true", "null"),
    *("NaN", "01", "[1]", '{"n": 1}', '{"n": 1, "n": 2}', "1" * 4001),
]


def spelled(members):
    return "{" + ", ".join(f'"{name}": {value}' for name, value in members) + "}"


VALUES = st.sampled_from(8 * NUMBERS + OTHERS)
MEMBERS = st.lists(st.tuples(st.sampled_from(NAMES), VALUES), max_size=2)
USUAL = st.tuples(VALUES, VALUES).map(lambda values: list(zip("ab", values, strict=True)))
ROWS = st.lists(
    st.builds(
        lambda own, nested: spelled([*own, ("attributes", spelled(nested))]),
        MEMBERS,
        USUAL | MEMBERS,
    )
    | USUAL.map(spelled),
    min_size=1,
    max_size=4,
)


def contents(name, text):
    try:
        table = read_table(bytes_source(name, text.encode()), json_key="rows", known_names=())
    except Refusal as refusal:
        return str(refusal)
    return table.names, [
        vars(chunk) | {"columns": {name: list(cells) for name, cells in chunk.columns.items()}}
        for chunk in table.chunks()
    ]


@settings(max_examples=300)
@given(ROWS, st.sampled_from(["[%s]", '{"rows": [%s]}', '{"rows": [], "rows": [%s]}', ""]))
def test_json_that_is_cut_into_columns_reads_as_if_it_were_parsed(rows, wrapper):
    name, text = ("a.json", wrapper % ",".join(rows)) if wrapper else ("a.ndjson", "\n".join(rows))
    as_cut = contents(name, text)
    with pytest.MonkeyPatch.context() as patch:
        for cutter in ("cut_document", "cut_lines"):
            patch.setattr(json_reader, cutter, lambda *_: None)
        assert as_cut == contents(name, text)


def test_everyday_json_is_cut_whatever_its_rows_lack_or_add():
    rows = [
        {"at": "12:30", "attributes": {"a": 1.5, "b": "é"}},
        {"attributes": {"b": None, "a": 2}, "at": "12:31"},
        {"attributes": {"c": True}},
        {"attributes": None},
    ]
    (block,) = cut_document(json.dumps({"rows": rows}, indent=1).encode(), "rows", None)
    assert block.columns() == {
        "at": ["12:30", "12:31", "", ""],
        "attributes.a": [b"1.5", b"2", "", ""],
        "attributes.b": ["é", None, "", ""],
        "attributes.c": ["", "", True, ""],
    }


@pytest.mark.parametrize(
    "row", ['{"a": 1, "a": 2}', '{"attributes": {"a": 1, "b": "12:30", "\\u0061": 2}}']
)
def test_a_key_that_is_given_twice_is_refused_after_rows_that_are_usual(row):
    usual = '{"a": 0, "attributes": {"a": 1, "b": 2}}'
    assert contents("a.json", f"[{usual}, {row}]") == "A JSON object has 'a' twice."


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


@pytest.mark.parametrize(
    "odd",
    [
        {"share": 7, "count": 2.5, "word": True},
        {"word": "b", "share": 0.5},
        {},
        {"share": "n/a"},
        {"share": True},
        {"new": 1},
        {'a "name"': 1.5},
    ],
    ids=str,
)
@pytest.mark.parametrize("place", [0, 150])
def test_stored_attributes_make_the_same_frame_however_many_there_are(odd, place):
    rows = [{"word": "a", "share": number / 8, "count": number} for number in range(200)]
    rows[place] = odd
    pd.testing.assert_frame_equal(attribute_frame(list(map(json.dumps, rows))), pd.DataFrame(rows))
