import pytest

from benchmarks.bench_spoken_forms import score_rows

# Four of the sixteen Italian rows have misspelled references, such as ventitre for ventitré. Many
# Russian and Arabic rows fix a grammatical case that the written form does not show.
MIN_ACCURACY = {
    **dict.fromkeys(["cmn", "eng", "fra", "jpn", "spa", "vie"], 0.95),
    **dict.fromkeys(["deu", "hin", "kor", "por"], 0.85),
    **{"ita": 0.75, "ara": 0.65, "rus": 0.65},
}


@pytest.mark.parametrize("lang", MIN_ACCURACY)
def test_accuracy_on_public_test_set(test_data, lang):
    rows = list(score_rows(test_data / f"text/spoken_forms/{lang}.tsv"))
    assert sum(is_correct for *_, is_correct in rows) >= MIN_ACCURACY[lang] * len(rows)
