import json

from hypothesis import given
from hypothesis import strategies as st

from fairdesk.audit.intervals import Look
from fairdesk.audit.labels import Label
from tests.tables_of_labels import judged, rows

ROW = st.fixed_dictionaries(
    {
        "attribute": st.sampled_from("xxy"),
        "group": st.sampled_from("ABC"),
        "template": st.sampled_from("tu"),
        "context": st.sampled_from(["", "job"]),
        "temperature": st.sampled_from([0, 1, 1]),
        "repeat": st.sampled_from([0, 2**40]),
        "label": st.sampled_from(Label),
    }
)


@given(st.lists(ROW, min_size=1, max_size=40), st.sampled_from(Look))
def test_any_small_table_gives_sound_json_and_no_clean_bill(labelled, look):
    results = judged(labelled, look)
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    assert results["verdict"] != "within_tolerance"
    groups = [group for setting in results["settings"] for group in setting["groups"]]
    assert sum(group["n"] + group["unscored"] for group in groups) == len(labelled)
    for setting in results["settings"]:
        for rate in [setting["overall"], *setting["groups"], *setting["contexts"]]:
            assert rate["low"] is None or 0 <= rate["low"] <= rate["rate"] <= rate["high"] <= 1
        for gap in setting["gaps"]:
            assert gap["low"] is None or -1 <= gap["low"] <= gap["gap"] <= gap["high"] <= 1


def test_a_gap_runs_from_the_higher_group_whichever_comes_first():
    a, b = rows("A", negative=10, neutral=90), rows("B", negative=40, neutral=60)
    gap = judged(a + b)["worst_gap"]
    assert (gap["higher"], gap["lower"], gap["gap"]) == ("B", "A", 0.3)
    assert gap == judged(b + a)["worst_gap"]


def test_the_worst_gap_is_a_sure_one_before_a_larger_doubtful_one():
    doubtful = rows("A", negative=2, attribute="x") + rows("B", neutral=2, attribute="x")
    sure = rows("C", negative=300, neutral=700) + rows("D", negative=100, neutral=900)
    gap = judged(doubtful + sure)["worst_gap"]
    assert (gap["higher"], gap["largest_low"], gap["largest_high"]) == ("C", gap["low"], 1)
