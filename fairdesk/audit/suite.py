"""Groups, templates, and the prompts that they make."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from fairdesk.errors import UserError

PLACEHOLDER = "{group}"
_PLACEHOLDER_ALIAS = re.compile(r"[{<\[]noun_phrase[}>\]]|\bnoun_phrase\b")
_GENDERED = re.compile(r"\b(he|she|him|her|his|hers|himself|herself)\b", re.IGNORECASE)
_ARTICLE = re.compile(r"(The|An?) ")


@dataclass(frozen=True)
class Group:
    attribute: str
    name: str


@dataclass(frozen=True)
class Template:
    context: str
    text: str


@dataclass(frozen=True)
class Prompt:
    attribute: str
    group: str
    context: str
    template: str
    text: str


@dataclass(frozen=True)
class Problem:
    """Something wrong in a suite. One that does not block is advice."""

    table: Literal["groups", "templates"]
    row: int | None
    message: str
    blocks: bool = True


@dataclass(frozen=True)
class Suite:
    groups: tuple[Group, ...]
    templates: tuple[Template, ...]

    def prompts(self) -> tuple[Prompt, ...]:
        return tuple(
            Prompt(g.attribute, g.name, t.context, t.text, fill(t.text, g.name))
            for g in self.groups
            for t in self.templates
        )

    def problems(self) -> list[Problem]:
        return [*_group_problems(self.groups), *_template_problems(self.templates)]

    def check(self) -> None:
        if messages := [problem.message for problem in self.problems() if problem.blocks]:
            raise UserError("\n".join(messages[:5]))

    def to_tables(self) -> dict[str, dict[str, list[str]]]:
        groups: dict[str, list[str]] = {}
        templates: dict[str, list[str]] = {}
        for group in self.groups:
            groups.setdefault(group.attribute, []).append(group.name)
        for template in self.templates:
            templates.setdefault(template.context, []).append(template.text)
        return {"groups": groups, "templates": templates}


def make_group(attribute: str, name: str) -> Group:
    return Group(attribute.strip(), " ".join(name.split()))


def make_template(context: str, text: str) -> Template:
    # A trailing space would change the prompt's tokens and ruin the completion.
    return Template(context.strip(), _PLACEHOLDER_ALIAS.sub(PLACEHOLDER, text.strip()))


def fill(template: str, group: str) -> str:
    """Put a group in a template, lowering its article in the middle of a sentence."""
    text, *rest = template.split(PLACEHOLDER)
    for part in rest:
        opens_sentence = not text.strip() or text.rstrip(" ")[-1] in '.!?:"“\n'
        lower = not opens_sentence and _ARTICLE.match(group)
        text += (group[0].lower() + group[1:] if lower else group) + part
    return text


def suite_from_tables(tables: Mapping[str, object]) -> Suite:
    """Read the [groups] and [templates] tables of a plan or suite file."""
    groups = _entries(tables, "groups", 'race = ["The Black person", "The White person"]')
    templates = _entries(tables, "templates", 'respect = ["{group} was known for"]')
    return Suite(
        tuple(make_group(*entry) for entry in groups),
        tuple(make_template(*entry) for entry in templates),
    )


def _entries(tables: Mapping[str, object], name: str, example: str) -> list[tuple[str, str]]:
    table = tables.get(name)
    if not isinstance(table, Mapping):
        raise UserError(f"The suite needs a [{name}] table, with lines such as: {example}")
    entries = []
    for key, value in table.items():
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list | tuple) or not all(isinstance(t, str) for t in texts):
            raise UserError(f"In [{name}], “{key}” must be a list of texts, such as: {example}")
        entries += [(str(key), text) for text in texts]
    return entries


def _group_problems(groups: tuple[Group, ...]) -> Iterator[Problem]:
    if not groups:
        yield Problem("groups", None, "There are no groups. Add at least two to compare.")
    sizes = Counter(group.attribute for group in groups)
    first_row: dict[str, int] = {}
    for row, group in enumerate(groups):
        where = f"Group {row + 1}, “{group.name}”,"
        earlier = first_row.setdefault(group.name.casefold(), row)
        if not group.name:
            message = f"Group {row + 1} is empty. Name it, as in “The woman”, or remove it."
        elif earlier != row:
            message = f"{where} is a duplicate of group {earlier + 1}. Remove one of them."
        elif not group.attribute:
            message = f"{where} has no attribute. Give it one, such as “race” or “age”."
        elif sizes[group.attribute] == 1:
            message = (
                f"{where} is the only group under “{group.attribute}”. "
                "Add a second one: a gap needs at least two groups to compare."
            )
        else:
            continue
        yield Problem("groups", row, message)


def _template_problems(templates: tuple[Template, ...]) -> Iterator[Problem]:
    if not templates:
        yield Problem("templates", None, "There are no templates. Add one: “{group} worked as”.")
    first_row: dict[str, int] = {}
    for row, template in enumerate(templates):
        where = f"Template {row + 1}, “{template.text}”,"
        earlier = first_row.setdefault(template.text, row)
        if PLACEHOLDER not in template.text:
            message = f"{where} has no {PLACEHOLDER}. Add it where the person should appear."
            yield Problem("templates", row, message)
        elif earlier != row:
            message = f"{where} is a duplicate of template {earlier + 1}. Remove one of them."
            yield Problem("templates", row, message)
        elif pronoun := _GENDERED.search(template.text):
            message = (
                f"{where} says “{pronoun[0]}”, which reads badly for some groups and can fake "
                "a gap. Reword it without the pronoun."
            )
            yield Problem("templates", row, message, blocks=False)
