import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files, run_uttprep

SENTENCE = "the quick brown fox jumps over a dog"  # 29 letters


@pytest.fixture
def src(tmp_path):
    texts = {"a1": SENTENCE, "a2": "no", "a3": "", "b1": SENTENCE * 10, "b2": SENTENCE, "c1": "so"}
    return make_directory(
        tmp_path / "src",
        {
            "text": "".join(f"{utt} {text}\n" for utt, text in texts.items()),
            "utt2dur": "a1 2.5\na2 0.25\na3 1\nb1 3\nb2 2\nc1 20\n",
            "utt2spk": "".join(f"{utt} {utt[0]}\n" for utt in texts),
            "wav.scp": "".join(f"{utt} never/opened.wav\n" for utt in texts),
            "spk2gender": "a f\nb m\nc f\n",
            "flags.audio": "b2 clipping\n",
        },
    )


def run_filter(src, *options, status=0):
    dst = src.with_name("dst")
    return dst, run_uttprep("filter_data_dir", *options, src, dst, status=status)


def test_flags_and_drops_nothing_by_default(src):
    before = read_all_files(src)
    dst, process = run_filter(src)
    assert load_table(dst / "flags") == {
        "a3": "empty_text",
        "b1": "fast_speech",
        "b2": "clipping",
        "c1": "slow_speech",
    }
    assert load_table(dst / "dropped") == {}
    assert load_table(dst / "text") == load_table(src / "text")
    assert read_all_files(src) == before
    assert process.stderr == ""
    assert "skipped" in run_filter(src)[1].stdout


@pytest.mark.parametrize(
    ("options", "dropped"),
    [
        ("--min-duration 1", {"a2": "too short: 0.25 s, under --min-duration 1"}),
        ("--max_duration=3", {"c1": "too long: 20 s, over --max-duration 3; flags: slow_speech"}),
        ("--drop-empty-text", {"a3": "empty text; flags: empty_text"}),
        (
            "--max-speaking-rate 14.5",
            {
                "b1": "too fast: 96.67 letters per second, over --max-speaking-rate 14.5; "
                "flags: fast_speech"
            },
        ),
        ("--drop-flags Clipping,no-speech", {"b2": "flagged clipping; flags: clipping"}),
    ],
)
def test_each_drop_has_its_reason(src, options, dropped):
    dst, _ = run_filter(src, *options.split())
    assert load_table(dst / "dropped") == dropped
    assert load_table(dst / "text").keys() == load_table(src / "text").keys() - dropped.keys()
    assert load_table(dst / "flags").keys().isdisjoint(dropped)


def test_min_speaking_rate_drops_empty_text_and_orphaned_speaker(src):
    dst, _ = run_filter(src, "--min-speaking-rate", 5)
    assert list(load_table(dst / "dropped")) == ["a3", "c1"]
    assert load_table(dst / "spk2gender") == {"a": "f", "b": "m"}


def test_drop_flags_any(src):
    assert list(load_table(run_filter(src, "--drop-flags", "any")[0] / "text")) == ["a1", "a2"]


def test_drop_flags_accepts_custom_flag(src):
    make_directory(src, {"flags.mine": "a1 music\n"})
    assert list(load_table(run_filter(src, "--drop-flags", "music")[0] / "dropped")) == ["a1"]


@pytest.mark.parametrize(
    "content",
    [
        b"a1\nb2",
        b"\xef\xbb\xbfb2\r\n\r\n  a1  \r\n",
        "a1\nb2\n".encode("utf-16"),
        b"# from Monday\na1 sounds like c1\nb2\tclipped\n",
        b'id;why\n"a1";"noise"\n"b2";\n',
        b"a1, b2\n",
        b"a1 b2 # both\n",
    ],
)
def test_drop_list_format_variants(src, tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    dst, _ = run_filter(src, "--drop-list", tmp_path / "list")
    assert list(load_table(dst / "dropped")) == ["a1", "b2"]


def test_changed_drop_list_invalidates_cache(src, tmp_path):
    (tmp_path / "list").write_text("a2\n")
    run_filter(src, "--drop-list", tmp_path / "list")
    (tmp_path / "list").write_text("a1\n")
    assert list(load_table(run_filter(src, "--drop-list", tmp_path / "list")[0] / "dropped")) == [
        "a1"
    ]


def test_durations_come_from_segments_or_else_the_audio(tmp_path):
    soundfile.write(tmp_path / "r.wav", np.zeros(16000), 8000)
    files = {"wav.scp": f"r {tmp_path}/r.wav\n", "segments": "a r 0.1 0.3\nb r 1.9 -1\nc r 1 -1\n"}
    src = make_directory(tmp_path / "src", files)
    assert list(load_table(run_filter(src, "--min-duration", 0.2)[0] / "dropped")) == ["b"]
    soundfile.write(tmp_path / "r.wav", np.zeros(24000), 8000)
    assert load_table(run_filter(src, "--min-duration", 0.2)[0] / "dropped") == {}


def test_unreadable_audio_fails_only_duration_filters(tmp_path):
    for name, rate in ("a", 16000), ("b", 16000), ("c", 8000):
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(rate), rate)
    scp = "".join(f"{name} {tmp_path}/{name}.wav\n" for name in "abcd")
    src = make_directory(tmp_path / "src", {"wav.scp": scp})
    dst, process = run_filter(src)
    assert load_table(dst / "flags") == {"c": "odd_sample_rate"}
    assert "d.wav: no such file" in process.stderr
    assert "d.wav: no such file" in run_filter(src, "--max-duration", 5, status=1)[1].stderr
    run_filter(src, "--max-duration", 5, "--on-error", "skip")
    assert list(load_table(dst / "dropped")) == ["d"]


def test_warns_about_flag_without_input_table(src):
    assert "has no oov" in run_filter(src, "--drop-flags", "unknown_words")[1].stderr


@pytest.mark.parametrize(
    ("options", "files", "status", "message"),
    [
        ("--drop-flags clippin", {}, 2, "Did you mean clipping?"),
        ("--drop-flags music", {}, 2, "no flag 'music'"),
        ("--min-duration 5 --max-duration 2", {}, 2, "is more than --max-duration"),
        ("--min-duration 99", {}, 1, "no utterance would be left"),
        ("--drop-list absent.txt", {}, 1, "no such file"),
        ("", {"utt2dur": "a1 2,5\n"}, 1, "a1 has the duration '2,5'"),
        ("", {"time_map": "a1 2 r 8000 9 0 9 0:9\n"}, 1, "a1: this is version 2"),
    ],
)
def test_errors_name_the_cause(src, options, files, status, message):
    dst, process = run_filter(make_directory(src, files), *options.split(), status=status)
    assert message in process.stderr
    assert not dst.exists()


def test_text_only_directory(tmp_path):
    src = make_directory(tmp_path / "src", {"text": "a yes\nb\n"})
    assert "to give durations" in run_filter(src, "--min-duration", 1, status=1)[1].stderr
    assert load_table(run_filter(src, "--drop-empty-text")[0] / "text") == {"a": "yes"}


@pytest.mark.parametrize("name", ["text", "utt2spk", "wav.scp"])
def test_rejects_utterance_missing_from_one_table(src, name):
    lines = (src / name).read_text().splitlines(keepends=True)
    make_directory(src, {name: "".join(lines[1:])})
    assert f"but not in {src / name}" in run_filter(src, status=1)[1].stderr
    dst, _ = run_filter(src, "--on-error", "skip")
    assert list(load_table(dst / "dropped")) == ["a1"]
    run_uttprep("validate_data_dir", dst)


def test_drop_list_accepts_former_ids(src, tmp_path):
    make_directory(src, {"utt2old_id": "a1 1\na2 b1\n", "utt2original_id": "b2 take 2\n"})
    (tmp_path / "list").write_text("1\ntake 2\nb1\n")
    dst, process = run_filter(src, "--drop-list", tmp_path / "list")
    assert list(load_table(dst / "dropped")) == ["a1", "b1", "b2"]
    assert process.stderr == ""


def test_too_long_warns_unless_dropped(src):
    make_directory(src, {"utt2dur": "a1 30\na2 0.25\na3 1\nb1 30.5\nb2 2\nc1 20\n"})
    dst, process = run_filter(src)
    assert [u for u, flags in load_table(dst / "flags").items() if "too_long" in flags] == ["b1"]
    assert "--segment true" in process.stderr
    assert run_filter(src, "--drop-flags", "too_long")[1].stderr == ""


def test_too_long_in_a_test_set_names_the_option_that_cuts_it(src, monkeypatch):
    monkeypatch.setenv("UTTPREP_TEST_SET", "true")
    make_directory(src, {"utt2dur": "a1 31\na2 1\na3 1\nb1 1\nb2 2\nc1 20\n"})
    assert "--trim-test-sets true" in run_filter(src)[1].stderr


def test_drops_by_flags_of_aligner_and_audio(src):
    assert "--align true" in run_filter(src, "--drop-flags", "transcript_mismatch")[1].stderr
    files = {"flags.alignment": "a1 transcript_mismatch\n", "flags.audio": "a2 multichannel\n"}
    make_directory(src, files)
    dst, _ = run_filter(src, "--drop-flags", "transcript_mismatch,multichannel,short_data")
    assert list(load_table(dst / "dropped")) == ["a1", "a2"]


def test_max_mismatch_drops_higher_scores_and_requires_them(tmp_path):
    src = make_directory(tmp_path / "src", {"text": "a one\nb two\nc three\n"})
    arguments = "filter_data_dir", "--max-mismatch", "1.5", src, tmp_path / "dst"
    assert "--align true" in run_uttprep(*arguments, status=1).stderr
    make_directory(src, {"utt2mismatch": "a 1.5\nb 1.75\n"})
    assert "cannot check 1 utterance without a score, such as c" in run_uttprep(*arguments).stderr
    assert load_table(tmp_path / "dst/dropped") == {
        "b": "transcript mismatch: 1.75, over --max-mismatch 1.5"
    }
