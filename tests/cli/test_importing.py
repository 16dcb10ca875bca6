import json
from pathlib import Path


def test_an_ambiguous_file_is_cured_by_naming_a_column_and_goes_through_excel(command):
    Path("t.csv").write_text("group,output,response,label\nA,x,=1+1,negative\n")
    status, _, errors = command("import", "t.csv", "--project", "p")
    assert status == 2 and "--column completion=HEADER" in errors
    status, _, errors = command("import", "t.csv", "--project", "p", "--column", "response")
    assert status == 2 and "NAME=HEADER" in errors
    assert command("import", "t.csv", "--project", "p", "--column", "completion=Response")[0] == 0
    command("export", "p", "--out", "o.xlsx")
    assert command("import", "o.xlsx", "--project", "p", "--sheet", "Table")[0] == 0
    command("export", "p", "--out", "o.jsonl")
    assert json.loads(Path("o.jsonl").read_text())["completion"] == "=1+1"
