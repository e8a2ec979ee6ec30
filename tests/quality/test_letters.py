import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.quality.letters import classify_character, measure_transcripts


@pytest.mark.parametrize(
    ("line", "count", "scripts"),
    [
        ("it's a cat, no?", 9, ("Latin",)),
        ("e\u0301té", 3, ("Latin",)),
        ("<unk> so [noise]", 2, ("Latin",)),
        ("hawaiʻi", 7, ("Latin",)),
        ("ｆｕｌｌ nº", 6, ("Latin",)),
        ("42", 10, ()),
        ("我的 ok", 8, ("Han", "Latin")),
        ("二〇々", 9, ("Han",)),
        ("コーヒー", 6, ("Katakana",)),
        ("ខ្មែរ", 5, ("Khmer",)),
        ("c\u0430t", 3, ("Latin", "Cyrillic")),
        ("... 😀\ufe0f", 0, ()),
    ],
)
def test_counts_letters_and_names_scripts(line, count, scripts):
    assert measure_transcripts(f"{line}\n") == ([count], [scripts])


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n<[")), min_size=1))
def test_block_measurement_equals_character_sums(lines):
    counts, scripts = measure_transcripts("".join(f"{line}\n" for line in lines))
    classes = [list(map(classify_character, line)) for line in lines]
    assert counts.tolist() == [sum(weight for _, weight in line) for line in classes]
    assert list(map(set, scripts)) == [{script for script, _ in line if script} for line in classes]
