import subprocess
import sys

import pytest
from praatio import textgrid

from helpers import make_directory, run_uttprep
from sounds import encode_audio, make_noise
from uttprep.steps.map_times import map_times

# u1 keeps 11-13 and 15-16 s of the recording, u2 keeps 19-22, and u3, overlapping it, 21-24.
TIME_MAP = """\
u1 1 rec 100 3000 1000 800 100:300 500:600
u2 1 rec 100 3000 1900 300 0:300
u3 1 rec 100 3000 2100 400 0:300
solo 1 solo 100 500 0 500 100:200 300:400
"""


@pytest.fixture
def run_map_times(tmp_path):
    make_directory(tmp_path / "dir", {"time_map": TIME_MAP})

    def run(*words, status=0):
        *options, source, target = words
        return run_uttprep(
            "map_times", *options, "dir", source, target, status=status, cwd=tmp_path
        )

    return run


def save_textgrid(path, seconds, words, points=(), form="long_textgrid"):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", words, 0, seconds))
    grid.addTier(textgrid.PointTier("tones", points, 0, seconds))
    path.parent.mkdir(parents=True, exist_ok=True)
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


def load_textgrid(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    return grid.maxTimestamp, {tier.name: list(map(tuple, tier.entries)) for tier in grid.tiers}


def test_ctm_round_trip_after_trim_silence(tmp_path):
    files = {
        "a.wav": encode_audio(make_noise(220500), 44100),
        "wav.scp": f"r {tmp_path}/src/a.wav\n",
    }
    make_directory(tmp_path / "src", files | {"segments": "u r 1 4\n", "vad.scp": "u 0.5:1 2:3\n"})
    run_uttprep("trim_silence", "--fs=16000", "src", "dir", cwd=tmp_path)
    words = ";; made by an aligner\nu A 0.00 0.50 one 0.9\nu A 0.50 0.125 two\n"
    make_directory(tmp_path, {"in": words})
    run_uttprep("map_times", "--to=original", "dir", "in", "there", cwd=tmp_path)
    run_uttprep("map_times", "--to=trimmed", "dir", "there", "back", cwd=tmp_path)
    there = (tmp_path / "there").read_text().splitlines()
    assert there[1:] == ["r A 1.50 0.50 one 0.9", "r A 3.00 0.125 two"]
    assert (tmp_path / "back").read_text() == words


def test_ctm_words_at_range_boundaries(tmp_path, run_map_times):
    lines = ["12.5 3 across", "13.5 1 inside", "2 1 outside", "21.2 0.5 shared", "18.5 0.7 edge"]
    make_directory(tmp_path, {"in": "".join(f"rec 1 {line}\n" for line in lines)})
    stderr = run_map_times("--to=trimmed", "in", "out").stderr
    assert (tmp_path / "out").read_text().splitlines() == [
        "u1 1 1.50 1.00 across",
        "u1 1 2.00 0.00 inside",
        "u2 1 0.00 0.20 edge",
        "u2 1 2.20 0.50 shared",
        "u3 1 0.20 0.50 shared",
    ]
    assert "line 3: outside is outside all segments" in stderr
    assert "1 word in removed audio" in stderr


def test_relative_to_utterance(tmp_path, run_map_times):
    make_directory(tmp_path, {"in": "\ufeffu1\t1\t1.5\t1\tacross\r\n\r\nsolo 1 1 1 word"})
    run_map_times("--to=original", "--relative-to=utterance", "in", "there")
    assert (tmp_path / "there").read_text() == "u1 1 2.50 3.00 across\nsolo 1 3.00 1.00 word\n"
    process = run_map_times("--to=trimmed", "there", "/dev/stdout")
    assert process.stdout == "u1 1 1.50 1.00 across\nsolo 1 1.00 1.00 word\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nobody 1 0 1 w", "no utterance nobody"),
        ("u1 1 5 1 w", "past the end of trimmed u1"),
        ("u1 1 0,5 1 w", "is not ID CHANNEL START"),
        ("u1 0.5 1 w", "is not ID CHANNEL START"),
        ("u1 1 nan 1 w", "must be 0 or more"),
    ],
)
def test_malformed_ctm_line_is_reported_or_skipped(tmp_path, run_map_times, line, cause):
    make_directory(tmp_path, {"in": f"solo 1 0 1 good\n{line}\n"})
    stderr = run_map_times("--to=original", "in", "out", status=1).stderr
    assert "in line 2: " in stderr and cause in stderr
    assert not (tmp_path / "out").exists()
    assert cause in run_map_times("--to=original", "--on-error=skip", "in", "out").stderr
    assert (tmp_path / "out").read_text() == "solo 1 1.00 1.00 good\n"


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_textgrid_round_trip(tmp_path, run_map_times, form):
    words, tones = [(0.0000625, 1, 'a "b"'), (1, 1.5, "é")], [(1.25, "H")]
    path = save_textgrid(tmp_path / "solo.TextGrid", 2, words, tones, form)
    path.write_text(path.read_text("utf-8").rstrip(), "utf-16", newline="\r\n")
    run_map_times("--to=original", path, "there.TextGrid")
    assert load_textgrid(tmp_path / "there.TextGrid") == (
        5,
        {"words": [(1.0000625, 2, 'a "b"'), (3, 3.5, "é")], "tones": [(3.25, "H")]},
    )
    run_map_times("--to=trimmed", "--id=solo", "there.TextGrid", "back")
    assert load_textgrid(tmp_path / "back") == (
        2,
        {"words": [(0, 1, 'a "b"'), (1, 1.5, "é")], "tones": tones},
    )


def test_utterance_textgrids_merge_by_recording(tmp_path, run_map_times):
    for utt in "u1", "u2", "u3":
        save_textgrid(tmp_path / f"in/speaker/{utt}.TextGrid", 3, [(0, 3, utt)])
    run_map_times("--to=original", "in", "out")
    assert load_textgrid(tmp_path / "out/rec.TextGrid") == (
        30,
        {"words": [(11, 16, "u1"), (19, 22, "u2")], "words 2": [(21, 24, "u3")], "tones": []},
    )


def test_recording_textgrid_splits_by_utterance(tmp_path, run_map_times):
    words = [(12, 13.5, "over"), (13.5, 14, "inside"), (23, 24, "last")]
    save_textgrid(tmp_path / "rec.TextGrid", 30, words, [(13.5, "H"), (14, "L")])
    stderr = run_map_times("--to=trimmed", "rec.TextGrid", "out").stderr
    assert "'inside' at 13.50 s in tier words is in removed audio" in stderr
    assert {path.stem: load_textgrid(path) for path in (tmp_path / "out").iterdir()} == {
        "u1": (3, {"words": [(1, 2, "over")], "tones": [(2, "H L")]}),
        "u2": (3, {"words": [], "tones": []}),
        "u3": (3, {"words": [(2, 3, "last")], "tones": []}),
    }
    assert (
        "OUT must name a directory"
        in run_map_times("--to=trimmed", "rec.TextGrid", "x.TextGrid", status=2).stderr
    )


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("removed_line_count", [2, 7, 11])
def test_truncated_textgrid_is_rejected(tmp_path, run_map_times, form, removed_line_count):
    path = save_textgrid(
        tmp_path / "solo.TextGrid", 2, [(0, 1, "a"), (1, 2, "b")], [(1, "H")], form
    )
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-removed_line_count]))
    assert "truncated" in run_map_times("--to=original", path, "out", status=1).stderr


def test_empty_ctm_is_rejected(tmp_path, run_map_times):
    make_directory(tmp_path, {"in": ""})
    assert "contains no words" in run_map_times("--to=original", "in", "out", status=1).stderr


def test_output_never_replaces_input(tmp_path, run_map_times):
    save_textgrid(tmp_path / "in/solo.TextGrid", 2, [(0, 1, "a")])
    for source, target in ("in", "in"), ("in/solo.TextGrid", "in"), ("in/solo.TextGrid",) * 2:
        assert "replace IN" in run_map_times("--to=original", source, target, status=2).stderr


def test_dash_means_stdin_and_stdout(tmp_path, run_map_times):
    command = f"'{sys.executable}' -m uttprep map_times --to original dir - -"
    script = f"{{ echo 'solo 1 0 0.5 a' | {command}; echo end; }} > all"
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "all").read_text() == "solo 1 1.00 0.50 a\nend\n"


def test_textgrid_stem_matches_sanitized_id(tmp_path, run_map_times):
    make_directory(tmp_path / "dir", {"time_map": "u 1 talk_é 100 500 0 500 100:200\n"})
    path = save_textgrid(tmp_path / "talk (é).TextGrid", 5, [(1, 2, "a")])
    run_map_times("--to=trimmed", path, "out.TextGrid")
    assert load_textgrid(tmp_path / "out.TextGrid")[1]["words"] == [(0, 1, "a")]
    other = path.rename(tmp_path / "x.TextGrid")
    assert "of the recording talk_é" in run_map_times("--to=trimmed", other, "y", status=1).stderr


def map_lines(directory, direction, *lines):
    (directory / "in.ctm").write_text("".join(f"{line}\n" for line in lines))
    map_times(directory, directory / "in.ctm", directory / "out.ctm", to=direction)
    return (directory / "out.ctm").read_text().splitlines()


@pytest.mark.parametrize(
    "tables",
    [
        {"utt2file_and_channel": "a call A\nb call B\n"},
        {
            "reco2file_and_channel": "call-A call A\ncall-B call B\n",
            "segments": "a call-A 11 13\nb call-B 10 12\n",
        },
    ],
)
def test_ctm_uses_file_and_channel(tmp_path, tables):
    time_map = "a 1 call-A 100 3000 1000 800 100:300\nb 1 call-B 100 3000 1000 800 0:200\n"
    make_directory(tmp_path, tables | {"time_map": time_map})
    trimmed = ["a 1 0.00 0.50 one", "b 1 1.00 0.50 two"]
    original = ["call A 11.00 0.50 one", "call B 11.00 0.50 two"]
    assert map_lines(tmp_path, "original", *reversed(trimmed)) == original
    assert map_lines(tmp_path, "trimmed", *original) == trimmed
    assert map_lines(tmp_path, "trimmed", "call 2 11 0.5 two", "call 3 11 1 x") == trimmed[1:]


def test_ctm_alternation_stays_together(tmp_path):
    make_directory(tmp_path, {"time_map": TIME_MAP})
    template = ["* * <ALT_BEGIN>", "{}.50 0.25 a", "* * <ALT>", "{}.25 0.50 b", "* * <ALT_END>"]
    trimmed = ["u1 A 0.00 0.25 first", *[f"u1 A {line.format(0)}" for line in template]]
    original = ["rec A 11.00 0.25 first", *[f"rec A {line.format(11)}" for line in template]]
    mapped = map_lines(tmp_path, "original", "u2 A 0 1 last", *trimmed)
    assert mapped == [*original, "rec A 19.00 1.00 last"]
    assert map_lines(tmp_path, "trimmed", *original) == trimmed


def test_untrimmed_segments_map_to_their_recording(tmp_path):
    make_directory(tmp_path, {"segments": "r-0001 r 0 4.25\nr-0002 r 4.25 9\n"})
    assert map_lines(tmp_path, "original", "r-0002 1 1 0.5 word") == ["r 1 5.25 0.50 word"]
    mapped = map_lines(tmp_path, "trimmed", "r 1 5.25 0.5 word", "r 1 30 1 outside")
    assert mapped == ["r-0002 1 1.00 0.50 word"]
