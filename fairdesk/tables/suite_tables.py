"""Reads groups, templates or both from a table."""

from contextlib import suppress
from itertools import islice

from fairdesk.audit import limits
from fairdesk.audit.suite import ALL_GROUPS, PLACEHOLDER, FirstSpellings, make_template
from fairdesk.errors import UserError
from fairdesk.tables.columns import SUITE
from fairdesk.tables.reading import likely_sheets, open_sheets, rows_of
from fairdesk.tables.sheets import ROWS_SEARCHED, Sheet
from fairdesk.tables.text_files import FilePath

Entries = dict[str, list[str]]  # by attribute, or by context

_NO_CONTEXT = "general"


def read_suite_table(path: FilePath) -> dict[str, Entries]:
    """What a suite file would have under [groups] and [templates]. One of them may be missing."""
    found: dict[str, Entries] = {}
    with open_sheets(path, SUITE, limits.DATA_FILE) as sheets:
        for sheet in likely_sheets(sheets, SUITE, "", path):
            for part, entries in _parts(sheet, _all_rows(sheet)).items():
                if found.setdefault(part, entries) is not entries:
                    raise UserError(
                        f"“{path}” has {part} in “{sheet.title}” and in another sheet or list. "
                        "Put them all in one."
                    )
    if not found:
        raise UserError(
            f"“{path}” lists no groups, and no templates with {PLACEHOLDER} in them. "
            "Write one in each row, below the header."
        )
    return found


def is_suite_table(path: FilePath) -> bool:
    """A table of texts about groups has a group column too, but names each group many times."""
    with suppress(UserError), open_sheets(path, SUITE) as sheets:
        sheet = likely_sheets(sheets, SUITE, "", path)[0]
        rows = [row for _, row in islice(rows_of(sheet, SUITE), ROWS_SEARCHED)]
        groups = [row["group"] for row in rows if row.get("group")]
        has_no_more = len(SUITE.guess(sheet.names)) == sum(map(bool, sheet.names))
        return bool(_parts(sheet, rows)) and (has_no_more or len(set(groups)) == len(groups))
    return False


def _all_rows(sheet: Sheet) -> list[dict[str, object]]:
    """A group or a template may be in many rows, as in a table of every prompt."""
    rows, groups, templates = [], set[object](), set[object]()
    for line, row in rows_of(sheet, SUITE):
        rows.append(row)
        groups.add(row.get("group") or None)
        if PLACEHOLDER in str(row.get("template")):
            templates.add(row["template"])
        where = sheet.where(line)
        limits.PROMPTS.check(len(rows), where)
        limits.GROUPS.check(len(groups) - (None in groups), where)
        limits.TEMPLATES.check(len(templates), where)
    return rows


def _parts(sheet: Sheet, rows: list[dict[str, object]]) -> dict[str, Entries]:
    groups = _entries(rows, "group", ("attribute", "category"), ALL_GROUPS)
    contexts = ("context",) if groups else ("context", "category")
    templates = _entries(rows, "template", contexts, _NO_CONTEXT)
    # Under another name, such as "prompt", a column has to show that it holds templates.
    texts = (make_template("", text).text for own in templates.values() for text in own)
    is_named = any("template" in name.lower() for name in sheet.names)
    if not (is_named or any(PLACEHOLDER in text for text in texts)):
        templates = {}
    return {part: own for part, own in (("groups", groups), ("templates", templates)) if own}


def _entries(
    rows: list[dict[str, object]], column: str, families: tuple[str, ...], family: str
) -> Entries:
    entries: dict[str, dict[str, None]] = {}
    spellings = FirstSpellings()
    for row in rows:
        # People write an attribute once, beside its first group.
        family = next((_text(row[own]) for own in families if own in row), "") or family
        if text := _text(row.get(column)):
            entries.setdefault(spellings.of(family), {})[text] = None
    return {name: list(texts) for name, texts in entries.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value).replace("\xa0", " ").strip()
