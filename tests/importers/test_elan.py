import pytest

from helpers import make_directory
from importers.importers import make_wav, run_importer
from importers.timed import import_transcript
from uttprep import DataError


def format_tier(name, annotations, participant="", parent=None, type_name="default-lt"):
    """An annotation is (start, end, text), or (id of its parent annotation, text)."""
    elements = []
    for index, (*reference, text) in enumerate(annotations):
        tag, attributes = "REF_ANNOTATION", f'ANNOTATION_REF="{reference[0]}"'
        if len(reference) == 2:
            tag = "ALIGNABLE_ANNOTATION"
            attributes = 'TIME_SLOT_REF1="t{}" TIME_SLOT_REF2="t{}"'.format(*reference)
        elements.append(
            f'<ANNOTATION><{tag} ANNOTATION_ID="{name}{index}" {attributes}>'
            f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{tag}></ANNOTATION>"
        )
    attributes = f'TIER_ID="{name}" PARTICIPANT="{participant}" LINGUISTIC_TYPE_REF="{type_name}"'
    attributes += f' PARENT_REF="{parent}"' if parent else ""
    return f"<TIER {attributes}>{''.join(elements)}</TIER>\n"


def format_document(*tiers, media=""):
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in range(9))
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT>\n'
        f'<HEADER TIME_UNITS="milliseconds">{media}</HEADER>\n'
        f'<TIME_ORDER>{slots}<TIME_SLOT TIME_SLOT_ID="tx"/></TIME_ORDER>\n{"".join(tiers)}'
        '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="coded" CONTROLLED_VOCABULARY_REF="v"/>'
        "</ANNOTATION_DOCUMENT>\n"
    )


ANN = format_tier("A", [(1, 2, "été (0.5) &amp; co"), (2, 3, ""), (5, 6, "oui")], "Ann")
ANN_ROWS = [(1, 2, "Ann", "été & co"), (5, 6, "Ann", "oui")]


def import_tiers(directory, *tiers, options=()):
    return import_transcript(directory, "talk.eaf", format_document(*tiers), *options)[0]


def test_participants_are_speakers(tmp_path):
    rows = import_tiers(tmp_path, ANN, format_tier("B", [(3, 4, "non")], "Bo"))
    assert rows == [ANN_ROWS[0], (3, 4, "Bo", "non"), ANN_ROWS[1]]


@pytest.mark.parametrize(
    "other",
    [
        format_tier("English", [("A0", "summer")], "Ann", parent="A"),
        format_tier("Free translation", [(1, 2, "summer")], "Ann"),
        format_tier("x", [(3, 4, "summer")], "Cy", type_name="Traducción"),
        format_tier("hands", [(3, 4, "wave")], "Ann", type_name="coded"),
        format_tier("pauses", [(3, 4, "1.0")]),
        format_tier("default", []),
    ],
)
def test_other_tiers_are_not_transcripts(other, tmp_path):
    assert import_tiers(tmp_path, other, ANN) == ANN_ROWS


@pytest.mark.parametrize("reference", ["story.001", ""])
def test_transcript_under_reference_tier(reference, tmp_path):
    tiers = [
        format_tier("ref@Ann", [(1, 2, reference)]),
        format_tier("English", [("ref@Ann0", "summer")], parent="ref@Ann"),
        format_tier("tx@Ann", [("ref@Ann0", "été")], parent="ref@Ann"),
        format_tier("mb@Ann", [("tx@Ann0", "é"), ("tx@Ann0", "té")], parent="tx@Ann"),
    ]
    assert import_tiers(tmp_path, *tiers) == [(1, 2, "Ann", "été")]
    assert import_tiers(tmp_path, *tiers, options=["--tier", "mb*"]) == [(1, 2, "Ann", "é té")]


@pytest.mark.parametrize(
    "other",
    [
        format_tier("English", [(1, 2, "summer"), (5, 6, "yes")], "Cy"),
        format_tier("Other", [(3, 4, "non")], "Ann"),
        format_tier("Other", [(3, 4, "non")]),
    ],
)
def test_ambiguous_tiers_require_tier_option(other, tmp_path):
    with pytest.raises(DataError, match=r"talk.eaf: cannot tell which tiers .* --tier"):
        import_tiers(tmp_path, ANN, other)
    assert import_tiers(tmp_path, ANN, other, options=["--tier", "A"]) == ANN_ROWS


def test_speaker_code_is_not_taken_for_a_word_tier(tmp_path):
    mother = format_tier("MOT", [(3, 4, "non")])
    assert len(import_tiers(tmp_path, ANN, mother, options=["--speaker-from", "tier"])) == 3
    assert import_tiers(tmp_path, ANN, format_tier("mot", [(1, 2, "été")])) == ANN_ROWS


def test_translation_alone_is_rejected(tmp_path):
    with pytest.raises(DataError, match="of 'translation'"):
        import_tiers(tmp_path, format_tier("translation", [(1, 2, "summer")]))


def test_annotations_around_unaligned_slot_are_joined(tmp_path):
    tier = format_tier("A", [(1, "x", "a"), ("x", 3, "b")], "Ann")
    assert import_tiers(tmp_path, tier) == [(1, 3, "Ann", "a b")]
    content = format_document(format_tier("A", [(1, "x", "a"), (2, 3, "b")]))
    _, tables = import_transcript(tmp_path, "talk.eaf", content)
    assert list(tables["dropped"].values()) == ["talk.eaf: annotation A0: no time: a"]


def test_channel_from_tier_counts_silent_participant(tmp_path):
    make_directory(tmp_path / "src", {"talk.eaf": format_document(format_tier("B", [], "Bo"), ANN)})
    (tmp_path / "src/talk.wav").write_bytes(make_wav(9, channels=2))
    tables = run_importer(tmp_path / "src", tmp_path / "dst", "--channel-from", "tier")
    assert list(tables["utt2channel"].values()) == ["1", "1"]


def test_linked_media_and_its_time_origin_are_used(tmp_path):
    media = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/my%20tape.wav" TIME_ORIGIN="500"/>'
    content = format_document(ANN, media=media)
    rows, _ = import_transcript(tmp_path, "session.eaf", content, audio_name="my tape.wav")
    assert [row[:2] for row in rows] == [(1.5, 2.5), (5.5, 6.5)]


def test_truncated_file_is_rejected_with_its_line(tmp_path):
    with pytest.raises(DataError, match=r"talk.eaf: invalid XML: .*line 5"):
        import_transcript(tmp_path, "talk.eaf", format_document(ANN)[:-200])


VIDEO_AND_RECORDER = (
    '<MEDIA_DESCRIPTOR MEDIA_URL="file:///talk.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="1000"/>'
    '<MEDIA_DESCRIPTOR MEDIA_URL="file:///recorder.wav" MIME_TYPE="audio/wav" TIME_ORIGIN="5000"/>'
)


@pytest.mark.parametrize(
    ("audio_name", "expected"), [("recorder.wav", 6), ("Recorder.flac", 6), ("talk.wav", 2)]
)
def test_offset_is_that_of_the_audio_in_use(audio_name, expected, tmp_path):
    content = format_document(ANN, media=VIDEO_AND_RECORDER)
    rows, _ = import_transcript(tmp_path, "talk.eaf", content, audio_name=audio_name)
    assert rows[0][:2] == (expected, expected + 1)


def test_renamed_audio_with_different_offsets_is_rejected(tmp_path):
    content = format_document(ANN, media=VIDEO_AND_RECORDER)
    with pytest.raises(DataError, match=r"talk.mp4 \(1 s\), recorder.wav \(5 s\)"):
        import_transcript(tmp_path, "a.eaf", content, audio_name="a.wav")
