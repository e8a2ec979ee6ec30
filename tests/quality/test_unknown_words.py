from hypothesis import given
from hypothesis import strategies as st

from uttprep.quality.unknown_words import UnknownWordCounter

WORDS = st.tuples(
    st.sampled_from(["", "longprefix"]), st.text("abé語", min_size=1, max_size=4)
).map(lambda parts: "".join(parts).encode())


@given(st.lists(st.lists(WORDS), min_size=1), st.sets(WORDS), st.sampled_from([b" ", b" \t "]))
def test_counts_equal_split_and_set_lookup(lines, unknown_words, separator):
    text = b"".join(separator.join(words) + b"\n" for words in lines)
    word_counts, unknown_counts = UnknownWordCounter(unknown_words).count_words(text)
    assert word_counts.tolist() == list(map(len, lines))
    assert unknown_counts.tolist() == [sum(w in unknown_words for w in words) for words in lines]
