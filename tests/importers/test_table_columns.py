"""Columns that hold times or channels are used or rejected, never ignored."""

import pytest

from helpers import make_directory
from importers.importers import make_wav, run_importer
from uttprep.errors import DataError

AUDIO = {"a.wav": make_wav(4, channels=2, rate=16000), "m.wav": make_wav(2), "n.wav": make_wav(2)}


@pytest.fixture
def import_table(tmp_path):
    def import_table(content, *options):
        corpus = make_directory(tmp_path / "corpus", AUDIO | {"t.csv": content})
        return run_importer(corpus / "t.csv", tmp_path / "out", *options)

    return import_table


@pytest.mark.parametrize("cells", ["0 1", "A B", "left R", "1 2", "ch0 ch1"])
def test_channel_column_gives_utt2channel(import_table, cells):
    first, second = cells.split()
    result = import_table(f"path,speaker,channel,text\na.wav,A,{first},x\na.wav,B,{second},y\n")
    assert result["utt2channel"] == {"A-a": "0", "B-a": "1"}


def test_channel_of_mono_file_is_zero_and_channel_names_are_ignored(import_table):
    assert import_table("path,channel,text\nm.wav,B,x\n")["utt2channel"] == {"m": "0"}
    assert "utt2channel" not in import_table("path,channel,text\na.wav,BBC,x\n")
    assert "utt2channel" not in import_table(
        "path,channel,text\na.wav,1,x\n", "--channel-column=none"
    )


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start,finish", "0.5,2"),
        ("t_start,t_end", "0.5,2"),
        ("segmentStartTime,segmentEndTime", "0.5,2"),
        ("Start Time (ms),End Time (ms)", "500,2000"),
        ("start_sample,end_sample", "8000,32000"),
        ("start,stop", "8000,32000"),
        ("duration,start,stop", "1.5,8000,32000"),
        ("duration,start,end", "1.5,500,2000"),
    ],
)
def test_reads_time_columns(import_table, header, cells):
    assert import_table(f"id,path,text,{header}\nu,a.wav,x,{cells}\n")["segments"] == {
        "a-u": "a 0.5 2"
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,text,von,bis\na.wav,x,0.5,2.0\n", "unused columns 'von', 'bis' may be times"),
        ("path,text,start,bis\na.wav,x,1,2\n", "unused columns 'bis'"),
        ("path,text,start_frame,end_frame\na.wav,x,50,200\n", "'start_frame', 'end_frame'"),
        ("path,text,time\na.wav,x,0:01-0:02\n", "unused columns 'time'"),
        ("path,text,start,end\na.wav,x,500,2000\n", "put the unit in the column names"),
        ("id,path,text,p,q\nu,a.wav,x,0,1\nv,a.wav,y,1,2\n", "neither has an end time"),
        ("path,text,start\na.wav,x,0\na.wav,y,2\n", "neither has an end time"),
        ("path,text,duration\na.wav,x,1.5\n", "'duration' is 1.5 s, but the audio lasts 4 s"),
        ("path,text,channel\na.wav,x,2\n", "channel 2, counted from 0, is not in audio with 2"),
        ("path,text,channel\na.wav,x,\nm.wav,y,0\n", "line 2: it has no channel"),
        ("path,text,channel\na.wav,x,0\na.wav,y,both\n", "line 3: channel 'both'"),
    ],
)
def test_rejects_times_and_channels_that_cannot_be_used(import_table, content, message):
    with pytest.raises(DataError, match=message):
        import_table(content)


def test_numeric_columns_that_are_not_times_are_ignored(import_table):
    content = "path,text,down_votes,up_votes,snr,c50,duration\na.wav,x,0,2,12.5,59.9,4.01\n"
    assert "segments" not in import_table(content)
    assert "segments" not in import_table("path,text,p,q\na.wav,x,0.5,2\n", "--end-column=none")


def test_nemo_duration_without_offset_cuts_the_file(import_table):
    lines = '{"audio_filepath": "a.wav", "duration": %s, "text": "x"}\n'
    lines += '{"audio_filepath": "m.wav", "duration": 1.98, "text": "y"}\n'
    assert list(import_table(lines % 1.5)["segments"].values()) == ["a 0 1.5", "m 0 2"]
    assert "segments" not in import_table(lines % 4)


def test_times_of_already_cut_audio_are_ignored(import_table):
    result = import_table("path,text,begin_time,end_time\nm.wav,x,0.5,2.5\nn.wav,y,310,312\n")
    assert "segments" not in result and result["text"] == {"m": "x", "n": "y"}


def test_row_that_starts_with_a_hash_is_imported(import_table):
    result = import_table("# a title\ntext,id\n# yes,m\nno,n\n# the end\n")
    assert result["text"] == {"m": "# yes", "n": "no"}


@pytest.mark.parametrize(
    ("header", "first_rows", "last_row", "message"),
    [
        ("path,start,end,text", "a.wav,8000,32000,x", "m.wav,0.5,1.5,y", "in samples, as in other"),
        ("path,start,end,text", "m.wav,10,12,x", "a.wav,1,2,y", "other rows is already cut"),
        ("path,text,from,to", "m.wav,x,,", "a.wav,y,1,2", "unused columns 'from', 'to'"),
        ("path,text,channel", "a.wav,x,", "a.wav,y,B", "it has no channel"),
        ("", "m F good day", "n good day", "line 1003: expected M or F"),
    ],
)
def test_rejects_row_that_contradicts_the_first_rows(
    import_table, header, first_rows, last_row, message
):
    with pytest.raises(DataError, match=message):
        import_table("\n".join([header, *[first_rows] * 1001, last_row]))
