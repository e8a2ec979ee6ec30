import pytest
from hypothesis import given
from hypothesis import strategies as st

from importers.importers import make_textgrid, save_temporarily
from uttprep.errors import DataError
from uttprep.importers.formats.textgrid import read_passages
from uttprep.importers.options import ImportOptions

INTERVALS = [(0, 1, ""), (1, 2.5, 'say "yes"'), (2.5, 3, "#"), (3, 9, "see item [2] now")]


def read_intervals(text, tier=(), speaker_from="folder"):
    with save_temporarily(text) as path:
        options = ImportOptions(tier=tier, speaker_from=speaker_from)
        return [(p.text, *p.span) for p in read_passages(path, options)]


@pytest.mark.parametrize("form", ["long", "short"])
@pytest.mark.parametrize(
    "transform", [str, str.rstrip, lambda text: "\n" + text.replace("\n", "\n\n")]
)
def test_reads_labelled_intervals(form, transform):
    text = transform(make_textgrid({"A": INTERVALS}, form))
    assert read_intervals(text) == [('say "yes"', 1, 2.5), ("see item [2] now", 3, 9)]


@pytest.mark.parametrize("form", ["long", "short"])
def test_reads_negative_times_and_exponents(form):
    text = make_textgrid({"A": [(-0.5, 1e-05, "a"), (1e-05, 2, "b")]}, form)
    assert read_intervals(text) == [("a", 0, 1e-05), ("b", 1e-05, 2)]


@pytest.mark.parametrize("form", ["long", "short"])
def test_rejects_every_truncation(form):
    text = make_textgrid(
        {"A": [(0, 1, "one"), (1, 9, "two")], "B": [(0, 9, "three")]}, form
    ).rstrip()
    for length in range(len(text)):
        with pytest.raises(DataError):
            read_intervals(text[:length], ["A"])


def test_selects_tiers():
    tiers = {"words": [(0, 1, "a")], "Ortho": [(0, 2, "a b")], "notes": [(0, 9, "")]}
    assert read_intervals(make_textgrid(tiers)) == [("a b", 0, 2)]
    assert read_intervals(make_textgrid(tiers), ["WORD*"]) == [("a", 0, 1)]
    assert len(read_intervals(make_textgrid(tiers), speaker_from="tier")) == 2
    with pytest.raises(DataError, match=r"'words' \(1\), 'Ortho' \(2\), 'notes' \(3\)"):
        read_intervals(make_textgrid(tiers), ["phones"])
    with pytest.raises(DataError, match=r"'anna'.*'ben'.*--tier.*--speaker-from tier"):
        read_intervals(make_textgrid({"anna": [(0, 1, "a")], "ben": [(0, 1, "b")]}))


@given(st.lists(st.text('ab "[]=é', min_size=1).map(lambda s: f"x{s}x"), min_size=1, max_size=5))
def test_labels_round_trip(labels):
    intervals = [(n, n + 1, label) for n, label in enumerate(labels)]
    for form in "long", "short":
        assert [
            text for text, _, _ in read_intervals(make_textgrid({"A": intervals}, form))
        ] == labels


def test_reads_several_values_on_a_line_and_comments():
    text = (
        '"ooTextFile"\n"TextGrid"\n0 2.3 ! "time" domain 1\n<exists>\n2 tiers\n'
        '"IntervalTier" "Mary" 0 2.3 2 intervals\n0 1 "" 1 2.3 "hi! 5"\n'
        '"TextTier" "bell" 0 2.3 1 point 0.9 "ding"\n'
    )
    assert read_intervals(text) == [("hi! 5", 1, 2.3)]


def test_reads_undoubled_quotes_and_rejects_wrong_interval_count():
    text = make_textgrid({"A": [(0, 1, 'a "b" c'), (1, 2, "d")]})
    assert read_intervals(text.replace('""b""', '"b"'))[0] == ('a "b" c', 0, 1)
    with pytest.raises(DataError, match=r"line \d+.*expected the end of the file"):
        read_intervals(text.replace("intervals: size = 2", "intervals: size = 1"))


def test_prefers_transcription_to_ipus_and_skips_unit_labels():
    ipus = [(0, 1, "#"), (1, 2, "ipu_1"), (3, 4, "ipu_2")]
    tiers = {"IPUs": ipus, "Transcription": [(0, 1, "gpf_0"), (1, 2, "gpd_1 oui")]}
    assert read_intervals(make_textgrid(tiers)) == [("gpd_1 oui", 1, 2)]
    tiers["IPUs"] = [(1, 2, "speech")]
    assert read_intervals(make_textgrid(tiers)) == [("gpd_1 oui", 1, 2)]


@pytest.mark.parametrize(
    ("name", "interval"),
    [("transcription 2", (5, 6, "b")), ("transcription 2", (1, 2, "b")), ("Ben", (2, 8, "b"))],
)
def test_rejects_ignored_tier_with_other_speech(name, interval):
    text = make_textgrid({"transcription": [(0, 4, "a")], name: [interval]})
    with pytest.raises(
        DataError, match=f"tier '{name}' has speech that tier 'transcription' lacks"
    ):
        read_intervals(text)
    assert read_intervals(text, ["transcription"]) == [("a", 0, 4)]


def test_logs_read_and_ignored_tiers(caplog):
    caplog.set_level("INFO", "uttprep")
    tiers = {"text": [(0, 4, "a b")], "words": [(0, 2, "a"), (2, 4, "b"), (4, 9, "sp")]}
    assert read_intervals(make_textgrid(tiers)) == [("a b", 0, 4)]
    assert "read tiers 'text' (1); ignored tiers 'words' (2)" in caplog.text


def test_selects_tiers_of_one_name_by_number():
    text = make_textgrid({"A": [(0, 1, "a")], "B": [(0, 1, "b")]}).replace('"B"', '"A"')
    assert read_intervals(text, ["2"]) == [("b", 0, 1)]
    assert len(read_intervals(text, ["A", "2"])) == 2
