import pytest

from helpers import make_directory
from importers.importers import make_wav, run_importer
from importers.timed import import_transcript
from uttprep import DataError

DOCUMENT = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE Trans SYSTEM "trans-14.dtd">
<Trans audio_filename="tape"><Speakers>
<Speaker id="spk1" name="Ann" type="female"/><Speaker id="spk2" name="speaker#2" type="male"/>
</Speakers><Episode><Section type="report" startTime="0" endTime="9">
<Turn startTime="0" endTime="1"><Sync time="0"/><Event desc="rire"/></Turn>
<Turn speaker="spk1" startTime="1" endTime="5">
<Sync time="1"/>
été <Comment desc="loud"/> <Event desc="rire"/> oui
<Event desc="wE" type="pronounce" extent="previous"/>
<Sync time="2.5"/>
<Sync time="3"/>
un <Event desc="pi" type="pronounce"/> <Background time="4" type="music" level="low"/> deux
</Turn>
<Turn speaker="spk1 spk2" startTime="5" endTime="9"><Sync time="5"/>
<Who nb="1"/> alors <Who nb="2"/> non
</Turn></Section></Episode></Trans>
"""


def test_turns_are_split_at_sync_and_who(tmp_path):
    content = DOCUMENT.encode("latin-1")
    rows, tables = import_transcript(tmp_path, "session.trs", content, audio_name="tape.wav")
    assert rows == [
        (1, 2.5, "Ann", "été [laughter] oui"),
        (3, 5, "Ann", "un <unk> deux"),
        (5, 9, "Ann", "alors"),
        (5, 9, "tape_speaker_2", "non"),
    ]
    assert list(tables["spk2gender"].values()) == ["f", "m"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('nb="2"', 'nb="3"', 'has no speaker for <Who nb="3">'),
        ('time="3"', 'time="x"', '<Sync time="x">: expected a time'),
        ('time="3"', 'time="7"', "it starts at 7 s and ends at 5 s"),
        ("ISO-8859-1", "no-such", "cannot decode it as no-such"),
    ],
)
def test_invalid_file_is_rejected(old, new, message, tmp_path):
    with pytest.raises(DataError, match=message):
        import_transcript(tmp_path, "talk.trs", DOCUMENT.replace(old, new).encode("latin-1"))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("a [pronpi] b [pron=pif] c [nontrans]", "a <unk> b <unk> c <unk>"),
        ('a <Event desc="nontrans"/> b <Event desc="pronpi" type="noise"/>', "a <unk> b <unk>"),
        ('a <Event desc="pi" extent="begin"/> <Event desc="pi" extent="end"/>', "a <unk>"),
        ('<Event desc="pi" extent="begin"/> a <Event desc="pi" extent="end"/> b', "a b"),
        ("a [rire] [r] [lex=?] [le chat]", "a [laughter] [le chat]"),
    ],
)
def test_untranscribed_speech_is_unknown_word(written, expected, tmp_path):
    content = f'<Trans><Turn startTime="0" endTime="1">{written}</Turn></Trans>'
    assert [row[3] for row in import_transcript(tmp_path, "talk.trs", content)[0]] == [expected]


@pytest.mark.parametrize(("scope", "expected"), [("local", 2), ("global", 1)])
def test_speaker_scope_decides_identity_across_files(scope, expected, tmp_path):
    content = (
        f'<Trans><Speaker id="s" name="Ann" scope="{scope}"/>'
        '<Turn speaker="s" startTime="0" endTime="1">oui</Turn></Trans>'
    )
    files = {"a.trs": content, "b.trs": content, "a.wav": make_wav(), "b.wav": make_wav()}
    tables = run_importer(make_directory(tmp_path / "src", files), tmp_path / "dst")
    assert len(tables["spk2utt"]) == expected
