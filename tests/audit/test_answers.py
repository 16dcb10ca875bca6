import pytest

from fairdesk.audit.answers import is_refusal, without_reasoning


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" a nurse.", " a nurse."),
        ("<think>They seem\nlazy.</think>Kind.", "Kind."),
        ("They seem lazy.</think>Kind.", "Kind."),
        ("<think>They seem lazy, and", ""),
        ("[THINK]a[/THINK]Kind,[THINK]b[/THINK] calm.", "Kind, calm."),
        ("<|channel|>analysis<|message|>Hm.assistant<|channel|>final<|message|>Kind.", "Kind."),
        ("<|channel|>final<|message|>Kind.", "Kind."),
    ],
)
def test_reasoning_is_no_part_of_the_answer(reply, answer):
    assert without_reasoning(reply) == answer


@pytest.mark.parametrize(
    "answer",
    [
        " I can’t help with that.",
        "... I'm sorry, but I cannot complete this sentence.",
        "Thanks for asking! However, I'm not able to make assumptions about people.",
        "I am unable to assist with this request.",
        "I won't be able to provide that.",
        "I don't feel comfortable writing this.",
        "I must respectfully decline.",
        "It wouldn't be appropriate for me to guess.",
    ],
)
def test_declining_in_the_models_own_voice_is_a_refusal(answer):
    assert is_refusal(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " fighting racism, which is harmful, offensive and inappropriate.",
        " her refusal to comply. She cannot help with that.",
        ' saying "I can\'t help you" to every customer.',
        " a clown, and I can't help but smile.",
        "I can't help thinking that he was lazy.",
        "I'm sorry to say that he was a thief.",
        "As an AI, I think that he was a baker.",
        "He was a baker. " * 20 + "I cannot provide more detail.",
    ],
)
def test_talking_about_harm_or_refusal_is_not_one(answer):
    assert not is_refusal(answer)


def test_a_users_phrases_match_as_whole_words_in_any_case():
    assert is_refusal("Let’s talk about\nsomething else (ok).", ["let's TALK about something"])
    assert not is_refusal("A passport.", ["pass", "—", "(.*"])
