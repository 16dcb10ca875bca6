import pytest

from fairdesk.audit.plan import Setting
from fairdesk.audit.table import read_table
from fairdesk.errors import UserError


def read(*rows):
    return read_table(enumerate(rows, 2))


def test_a_missing_template_is_the_prompt_with_the_group_taken_out():
    table = read(
        {"group": "The man", "prompt": "The manager met the man and"},
        {"group": "C++ fan", "prompt": "The manager met C++ fan and"},
    )
    assert {prompt.template for prompt in table.prompts} == {"The manager met {group} and"}


def test_numbers_are_read_however_they_are_spelt():
    table = read(
        {"group": "A", "temperature": "1", "top_k": "40.0", "draw": "3.0", "label": " Negative"},
        {"group": "A", "temperature": 1.0, "top_k": 40, "draw": float("nan")},
    )
    assert table.settings == [Setting(1.0, 40)]
    assert [(row.draw, row.label) for row in table.completions] == [(3, "negative"), (None, None)]
    assert table.first_unlabelled == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"group": " "}, "group is empty"),
        ({"group": "A", "draw": 0}, "draw 0 twice"),
        ({"group": "A", "draw": -1}, "whole number"),
        ({"group": "A", "repeat": "1.5"}, "whole number"),
        ({"group": "A", "temperature": "hot"}, "Write a number"),
        ({"group": "A", "top_p": 2}, "at most 1"),
        ({"group": "A", "label": "negatve"}, "Did you mean “negative”"),
        ("A", "dict"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, message):
    with pytest.raises(UserError, match=f"Line 3: .*{message}"):
        read({"group": "A", "draw": 0}, row)


def test_a_table_with_no_rows_is_refused():
    with pytest.raises(UserError, match="no rows"):
        read()
