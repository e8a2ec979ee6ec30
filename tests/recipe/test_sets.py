import pytest

from uttprep.recipe.sets import is_test_set_name, plan_sets


@pytest.mark.parametrize(
    "name",
    ["test", "TEST", "test-clean", "eval2000", "test_eval92", "TestOther", "devtest", "testset"],
)
def test_test_and_eval_match_as_words(name):
    assert is_test_set_name(name)


@pytest.mark.parametrize(
    "name", ["latest", "medieval", "train", "contest_2020", "retrieval", "testimony"]
)
def test_other_names_are_training_sets(name):
    assert not is_test_set_name(name)


@pytest.mark.parametrize("separator", [" ", ", ", "\N{NO-BREAK SPACE}"])
def test_set_list_separators(separator):
    plans = plan_sets("src", "out", f"a=x{separator}b=y", "")
    assert [plan.source for plan in plans] == ["src/x", "src/y"]
