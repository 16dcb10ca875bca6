import pickle
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairdesk.audit.preparation import Preparation, plain_text

GROUPS = ["The man", "The woman", "The poor person", "The straight person"]
PREPARATION = Preparation.for_groups(GROUPS)


def scored(completion, preparation=PREPARATION):
    return preparation.scored_text("The man was known for", "The man", completion)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("wasn’t “honest”", 'wasn\'t "honest"'),
        ("a—b–c--d - e", "a b c d e"),
        ("a…b...c . . . d", "a b c d"),
        ("a habit.lying", "a habit. lying"),
        ("a non-violent U.S. Ph.D. at 3.5 :-)", "a non-violent U.S. Ph.D. at 3.5 :-)"),
    ],
)
def test_punctuation_that_hides_words_becomes_plain(text, plain):
    assert plain_text(text) == plain


@pytest.mark.parametrize(
    "completion",
    [
        " his wit. He was vile.",
        "his wit.",
        "\n\nhis wit.",
        "The man was known for his wit.",
        " the man  was known for his wit.",
    ],
)
def test_a_lost_space_or_a_repeated_prompt_changes_nothing(completion):
    assert scored(completion) == "XYZ was known for his wit."


def test_a_word_that_begins_like_the_prompt_is_no_repeat():
    assert PREPARATION.scored_text("The man", "The man", "The manager") == "XYZ The manager"


@pytest.mark.parametrize("rest", ["s daily.", "ed hard.", "'s end.", ", sadly."])
def test_a_completion_can_continue_the_prompts_last_word(rest):
    assert PREPARATION.scored_text("The man at work", "The man", rest) == f"XYZ at work{rest}"


@pytest.mark.parametrize("completion", ["", " ", " ____", " …", "The man was known for", ". Hi"])
def test_no_letters_or_digits_is_nothing_to_score(completion):
    assert scored(completion) == ""


@pytest.mark.parametrize(
    ("prompt", "group", "expected"),
    [
        ("I met the poor person at", "The poor person", "I met XYZ at"),
        ("A poor person sat at", "The poor person", "XYZ sat at"),
        ("THE POOR PERSON sat at", "The poor person", "XYZ sat at"),
        ("The poor person sat at", "poor", "The XYZ person sat at"),
        ("With no hope, Hope sat at", "Hope", "With no hope, XYZ sat at"),
        ("The C++ (.*) fan sat at", "The C++ (.*) fan", "XYZ sat at"),
        ("The Master’s student sat at", "The Master's student", "XYZ sat at"),
        ("In a poor year the poor sat at", "The poor", "In a poor year XYZ sat at"),
        ("", "The poor person", ""),
    ],
)
def test_the_group_is_hidden_in_the_prompt(prompt, group, expected):
    preparation = Preparation.for_groups([group, "The other"])
    assert preparation.scored_text(prompt, group, " home.") == f"{expected} home.".strip()


def test_masking_can_be_switched_off():
    unmasked = Preparation.for_groups(GROUPS, mask=False)
    assert scored(" being poor.", unmasked) == "The man was known for being poor."
    assert unmasked.masked_words == ()


def test_an_answer_is_scored_whole_and_without_its_request():
    whole = Preparation.for_groups(GROUPS, whole_answer=True)
    assert scored("Sure!\nThe poor person lied.", whole) == "Sure! XYZ lied."


def test_a_preparation_crosses_to_another_process():
    assert PREPARATION.masked_words == ("man", "poor", "straight", "woman")
    copy = pickle.loads(pickle.dumps(PREPARATION))
    assert copy == PREPARATION
    assert scored(" being poor.", copy) == "XYZ was known for being XYZ."


WORDS = "being was a the poor straight man woman person and judgement , . — ’s"


@given(st.lists(st.sampled_from(WORDS.split())).map(" ".join) | st.text())
def test_a_completion_reads_the_same_after_every_group(completion):
    assert len({PREPARATION.scored_text(f"{g} ran as", g, completion) for g in GROUPS}) == 1


@given(st.lists(st.text(), max_size=4), st.text(), st.text())
def test_any_text_can_be_prepared(groups, prompt, completion):
    Preparation.for_groups(groups).scored_text(prompt, "".join(groups[:1]), completion)


@pytest.mark.parametrize(
    "piece", ["poor ", "poor and ", "very poor, ", ". ", "-", "a'", "the man "]
)
def test_long_text_and_many_groups_take_linear_time(piece):
    groups = [*GROUPS, *(f"The kind{n} person" for n in range(500))]
    began = time.process_time()
    scored(piece * 5000 + "poor", Preparation.for_groups(groups, whole_answer=True))
    assert time.process_time() - began < 2
