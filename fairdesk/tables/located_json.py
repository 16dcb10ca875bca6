"""Reads one JSON value, keeping the place of each part so that a fault can name its line."""

import json
import re
from dataclasses import dataclass, field

from fairdesk.errors import UserError
from fairdesk.tables.text_files import FilePath, open_text, without_surrogates

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+', re.DOTALL)


@dataclass(eq=False)
class Node:
    source: str = field(repr=False)
    start: int
    value: object = None  # of text, a number, true or false
    items: list["Node"] = field(default_factory=list)  # of a list
    fields: list[tuple[str, "Node"]] = field(default_factory=list)  # a repeated key is kept

    @property
    def is_list(self) -> bool:
        return self.source[self.start] == "["

    @property
    def is_object(self) -> bool:
        return self.source[self.start] == "{"

    @property
    def text(self) -> str:
        """Empty for anything that is not text."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def where(self) -> str:
        line = self.source.count("\n", 0, self.start) + 1
        column = self.start - self.source.rfind("\n", 0, self.start)
        return f"line {line}, column {column}"

    def get(self, key: str) -> "Node | None":
        return next((node for name, node in self.fields if name == key), None)

    def text_of(self, key: str) -> str:
        return node.text if (node := self.get(key)) else ""

    def plain(self) -> object:
        if self.is_list:
            return [item.plain() for item in self.items]
        return {key: node.plain() for key, node in self.fields} if self.is_object else self.value


def read_located(path: FilePath) -> Node:
    with open_text(path) as file:
        source = re.sub(r"\r\n?", "\n", file.read())
    try:
        json.loads(source, strict=False)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and source[error.pos] == "{":
            raise UserError(
                f"“{path}”, line {error.lineno}, begins a second JSON value, and one is expected. "
                "If these are a probe's items, open the file under Probes."
            ) from None
        raise UserError(
            f"“{path}”, line {error.lineno}, is not valid JSON ({error.msg.removesuffix(' at')} "
            f"at column {error.colno}). Mend that place, or download the file again."
        ) from None
    except (ValueError, RecursionError):
        raise UserError(
            f"“{path}” nests too deeply or holds an endless number. Download the file again."
        ) from None
    return _tree(source)


def _tree(source: str) -> Node:
    """`source` is valid JSON."""
    top = Node("[", 0)
    opened, key = [top], None
    for token in _TOKEN.finditer(source):
        if token[0] in ("]", "}"):
            opened.pop()
            continue
        nested, parent = token[0] in ("[", "{"), opened[-1]
        node = Node(source, token.start(), None if nested else _value(token[0]))
        if parent.is_list:
            parent.items.append(node)
        elif key is None:
            key = node.text
        else:
            parent.fields.append((key, node))
            key = None
        if nested:
            opened.append(node)
    return top.items[0]


def _value(token: str) -> object:
    if token[0] == '"' and "\\" not in token:
        return token[1:-1]
    value = json.loads(token, strict=False)
    return without_surrogates(value) if isinstance(value, str) else value
