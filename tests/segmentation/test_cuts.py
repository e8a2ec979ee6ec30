from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.alignment.token_boundaries import locate_token_boundaries
from uttprep.annotations.ctm import CtmWord
from uttprep.segmentation.cuts import SegmentLimits
from uttprep.segmentation.joining import (
    JoinCandidate,
    find_joinable_pairs,
    group_short_cues,
)
from uttprep.segmentation.transcripts import cut_between_words

LIMITS = SegmentLimits(2, 10)


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.1, 1, 5]), st.sampled_from([0, 0.2, 3]), st.booleans())
    )
)
def test_pieces_hold_every_spoken_word_and_nothing_that_is_left_out(rows):
    words, untranscribed, time = [], [], 0
    for pause, duration, has_extra_speech in rows:
        if has_extra_speech and pause:
            untranscribed.append((time + pause / 4, time + pause / 2))
        time += pause
        words.append(
            CtmWord("u", "1", time, time := time + duration, "a", "1" if duration else "0")
        )
    spellings = [locate_token_boundaries(["a"] * len(words), "a " * len(words))]
    pieces = cut_between_words(words, spellings, untranscribed, (0, time), LIMITS)
    assert [word for piece in pieces for word in words[piece.tokens]] == [
        w for w in words if w.end > w.start
    ]
    assert all(left.end <= right.start + 1e-9 for left, right in pairwise(pieces))
    for start, end, tokens in pieces:
        assert 0 <= start <= words[tokens][0].start and words[tokens][-1].end <= end <= time
        assert end - start <= LIMITS.maximum
        assert not any(start < last and first < end for first, last in untranscribed)


def test_a_sentence_end_is_preferred_to_a_longer_pause():
    starts = accumulate([0, 2, 2, 2.5, 2.1, 2, 2])
    words = [CtmWord("u", "1", start, start + 2, "a") for start in starts]
    spellings = [locate_token_boundaries(["a"] * 7, "A a A. a. A a a.")]
    pieces = cut_between_words(words, spellings, [], (0, 15), LIMITS)
    assert [piece.tokens for piece in pieces] == [slice(0, 4), slice(4, 7)]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        ([(0, 1, "x"), (1, 2.2, "x"), (2.3, 6, "x")], ["01"]),
        ([(0, 3, "x"), (3, 6, "x")], []),
        ([(0, 3, "x"), (3.4, 4, "x"), (4.1, 7, "x")], ["12"]),
        ([(0, 1, "x"), (1, 2, "y")], []),
        ([(0, 1, "x"), (2, 3, "x")], []),
        ([(0, 1, "x"), (1, 10.5, "x")], []),
        ([(0, 1, "x"), (1.1, 1.3, "y"), (1.4, 3, "x")], []),
        ([(0, 9, "y"), (1, 2, "x"), (2.2, 3, "x")], []),
        ([(0, 3, "x"), (2.7, 2.9, "x")], []),
    ],
)
def test_only_short_adjacent_cues_of_one_kind_are_joined(cues, expected):
    candidates = (JoinCandidate(a, b, str(i), kind) for i, (a, b, kind) in enumerate(cues))
    groups = group_short_cues(find_joinable_pairs(candidates, 0.5), LIMITS)
    assert ["".join(cue.utterance_id for cue in group) for group in groups] == expected
