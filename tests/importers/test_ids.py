import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uttprep.importers.corpus import Corpus, Utterance
from uttprep.importers.ids import assign_ids, assign_recording_ids, sanitize_id


def get_ids(utterances, root="/c"):
    """The utterance ids and the speaker ids, in the order of `utterances`."""
    corpus = Corpus(root, utterances)
    rows = list(assign_ids(corpus, assign_recording_ids(corpus)))
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    rows.sort(key=lambda row: utterances.index(row[2]))
    return [row[0] for row in rows], [row[1] for row in rows]


def get_utterance_ids(pairs, root="/corpus"):
    utterances = [
        Utterance(name, f"{root}/{speaker}/{name}.wav", "", "", speaker) for speaker, name in pairs
    ]
    return get_ids(utterances, root)[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("take 1 (final)", "take_1_final"),
        ("e\u0301te\u0301", "été"),
        ("हिन्दी", "हिन्दी"),
        ("../../etc/passwd", "etc_passwd"),
        ("-rf $(ls);", "rf_ls"),
        ("a\u00a0b\u200bc\n", "a_b_c"),
    ],
)
def test_sanitize_id(name, expected):
    assert sanitize_id(name) == expected


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("p225", "p225_001"), ("19", "19-198-0")], ["p225_001", "19-198-0"]),
        ([("1", "1_2"), ("13", "13_1")], ["1-2", "13_1"]),
        ([("jean-luc", "a")], ["jean-luc-a"]),
        ([("jean", "z"), ("jean-luc", "a")], ["jean-z", "jean_luc-a"]),
        ([("", "a"), ("", "a-1")], ["a", "a-1"]),
    ],
)
def test_ids_change_only_for_sort_order(pairs, expected):
    assert get_utterance_ids(pairs) == expected


def test_colliding_ids_are_stable_when_corpus_grows_or_moves():
    pairs = [("s", "a b"), ("s", "a_b")]
    before = get_utterance_ids(pairs)
    assert len(set(before)) == 2
    assert get_utterance_ids([("s", "a  b"), *pairs], "/elsewhere")[1:] == before


LONG_NAMES = st.integers(99, 120).map(lambda length: "é" * length)
NAMES = st.text("ab1-_. +", max_size=4) | st.text(max_size=3) | LONG_NAMES


@settings(max_examples=400)
@given(st.lists(st.tuples(NAMES, NAMES, st.none() | st.integers(0, 2)), unique=True, max_size=8))
def test_ids_are_valid_unique_stable_and_sorted_by_speaker(rows):
    utterances = [
        Utterance(name, f"/c/{n}/x.wav", "", "", speaker, None if at is None else (at, at + 1.0))
        for n, (speaker, name, at) in enumerate(rows)
    ]
    if any(u.span for u in utterances):  # As normalize_corpus does.
        utterances = [u._replace(span=u.span or (0, 1.0)) for u in utterances]
    ids, speakers = get_ids(utterances)
    assert len(set(ids)) == len(utterances)
    for id_ in ids + speakers:
        assert id_.isprintable() and re.fullmatch(r"[^\s/.|-][^\s/|]*", id_)
        assert len(id_.encode()) <= 250 or len(set(speakers)) < len(speakers)
    in_order = [speaker for _, speaker in sorted(zip(ids, speakers, strict=True))]
    assert in_order == sorted(in_order)
    named = {
        (utterance.speaker, id_)
        for utterance, id_ in zip(utterances, speakers, strict=True)
        if utterance.speaker
    }
    assert len(named) == len(dict(named)) == len({id_ for _, id_ in named})
    assert get_ids(utterances[::-1])[0] == ids[::-1]
