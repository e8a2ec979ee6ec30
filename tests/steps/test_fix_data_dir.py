import os

import pytest

from datadir.cases import (
    ALL_TABLES,
    CASES,
    add_table,
    build_speaker_tables,
    edit_segments,
    edit_table,
)
from datadir.tools import (
    SEGMENTED,
    UTTS,
    VALID,
    format_table,
    read_visible_files,
    run_command,
    run_kaldi_script,
    write_silence,
)
from helpers import load_table, make_directory, read_all_files, run_uttprep

FIXABLE = [name for name, case in CASES.items() if case.fixable]
VALIDATOR_FLAGS = ["--no-feats", "--non-print"]


def fix_directory(directory, files, *options):
    output = run_command("fix_data_dir", *options, make_directory(directory, files))
    return read_visible_files(directory), output


def get_validator_flags(directory):
    absent = {"text": "--no-text", "wav.scp": "--no-wav"}
    return [
        *VALIDATOR_FLAGS,
        *(flag for name, flag in absent.items() if not (directory / name).exists()),
    ]


@pytest.mark.parametrize("name", FIXABLE)
def test_fixed_directory_is_valid_and_can_be_restored(name, tmp_path):
    directory = CASES[name].write_files(tmp_path / "data")
    before = read_all_files(directory)
    run_command("fix_data_dir", "--rename-utts", "--dry-run", directory)
    run_command("fix_data_dir", "--rename-utts", directory, tmp_path / "copy")
    assert read_all_files(directory) == before

    run_command("fix_data_dir", "--rename-utts", directory)
    run_command("validate_data_dir", *get_validator_flags(directory), directory)
    assert {"dropped": ""} | read_visible_files(directory) == read_visible_files(tmp_path / "copy")
    assert "nothing to fix" in run_command("fix_data_dir", directory)

    if read_all_files(directory) != before:
        run_command("fix_data_dir", "--restore", 1, directory)
    assert {
        k: v for k, v in read_all_files(directory).items() if not k.startswith(".backup/")
    } == before


# The fifth field stays, because extract-segments needs it for multichannel audio.
@pytest.mark.parametrize("name", [name for name in FIXABLE if name != "segment with a channel"])
def test_kaldi_accepts_a_fixed_directory(name, tmp_path, kaldi_s5):
    run_command("fix_data_dir", "--rename-utts", CASES[name].write_files(tmp_path))
    assert (
        run_kaldi_script(kaldi_s5, "validate_data_dir", *get_validator_flags(tmp_path), tmp_path)
        == 0
    )


@pytest.mark.parametrize("name", sorted(CASES.keys() - FIXABLE))
def test_unrepairable_directory_is_unchanged(name, tmp_path):
    before = read_all_files(CASES[name].write_files(tmp_path))
    run_command("fix_data_dir", tmp_path, status=1)
    assert read_all_files(tmp_path) == before
    assert sorted(os.listdir(tmp_path)) == sorted(before)


FILE_VARIANTS = {
    "BOM": lambda text: "\ufeff" + text,
    "BOM on each line": lambda text: "".join(f"\ufeff{line}\n" for line in text.splitlines()),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no final newline": lambda text: text[:-1],
    "tabs": lambda text: "".join(x.replace(" ", "\t", 1) for x in text.splitlines(True)),
    "pasted from CRLF": lambda text: "".join(
        x.replace(" ", "\r ", 1) for x in text.splitlines(True)
    ),
    "backwards": lambda text: "".join(reversed(text.splitlines(True))),
    "twice": lambda text: text * 2,
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize("clean", [ALL_TABLES, SEGMENTED], ids=["whole", "segmented"])
def test_fix_normalizes_encodings_and_line_ends(variant, clean, tmp_path):
    assert (
        fix_directory(
            tmp_path, {name: FILE_VARIANTS[variant](text) for name, text in clean.items()}
        )[0]
        == clean
    )


@pytest.mark.parametrize(
    ("written", "repaired"),
    [
        ("a\xa0b\u3000", "a b"),
        ("a\rb", "a b"),
        ("a\x07b \x9f", "ab"),
        ("<s> a </s>", "a"),
        ("<s></s>", ""),
        ("item #0 #01 #0.5", "item #01 # 0.5"),
        ("ក\u200bខ a\u200db", "ក\u200bខ a\u200db"),
    ],
)
def test_fix_repairs_text(written, repaired, tmp_path):
    fix_directory(tmp_path, edit_table("text", "yes", written))
    assert load_table(tmp_path / "text")["bob-2"] == repaired


def test_fix_repairs_genders_and_expands_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    broken = add_table(
        "spk2gender", ["ann", "bob", "cy"], "F", "male", base=edit_table("wav.scp", "a1", "~/a1")
    )
    files, _ = fix_directory(tmp_path, broken)
    assert files["spk2gender"] == "ann f\nbob m\ncy m\n"
    assert files["wav.scp"].startswith("ann-1 /home/me/a1.wav\n")


@pytest.mark.parametrize(
    ("files", "dropped"),
    [
        (edit_table("text", "bob-2 yes\n", ""), "bob-2 not in text"),
        (edit_table("utt2spk", "bob-2 bob\n", ""), "bob-2 not in utt2spk"),
        (
            edit_table("text", "no\n", "no\ncy-1 oh\n"),
            'cy-1 text: conflicting values: "no" and "oh"',
        ),
        (add_table("feats.scp", UTTS[1:], "x:1"), "ann-1 not in feats.scp"),
        (edit_segments("recC", "recD"), "cy-1 its recording is not in wav.scp: recD"),
        (
            edit_table("wav.scp", "c.wav\n", "c.wav\nrecC d.wav\n", SEGMENTED),
            'cy-1 wav.scp: conflicting values: "c.wav" and "d.wav"',
        ),
        (
            add_table("utt2dur", UTTS, 0, 1, base=edit_table("text", "ann-1 good day\n", "")),
            'ann-1 not in text; utt2dur: not a number of seconds above 0, such as 1.5: "0"',
        ),
    ],
)
def test_each_drop_has_its_reason(files, dropped, tmp_path):
    after, output = fix_directory(tmp_path, files)
    assert after["dropped"] == dropped + "\n"
    assert sorted([*load_table(tmp_path / "text"), *load_table(tmp_path / "dropped")]) == UTTS
    assert "5 utterances" in output
    assert "1 in `dropped`" in output


def test_every_file_is_filtered_to_match(tmp_path):
    others = {
        "flags.vad": "ann-1 no_speech\ncy-1 no_speech\n",
        "time_map": format_table(UTTS, "1 r 8000 9 0 9 0:9"),
        "spk2age": "cy 30\nann 40\n",
        "stm": ";; notes\nrecC A cy 0 9 no\nrecA A ann 0 1 good\nrecA A bob 1 4 so\n",
        "prompts": "cy-1 say no\nann-1 greet\n",
        "words": "no 1\n",
        "README": "cy-1 is noisy,\nso\nbeware\n",
        "wav/a.wav": "audio",
    }
    files, _ = fix_directory(tmp_path, edit_table("text", "cy-1 no\n", "", SEGMENTED) | others)
    assert files["flags.vad"] == "ann-1 no_speech\n"
    assert list(load_table(tmp_path / "time_map")) == UTTS[:4]
    assert files["spk2age"] == "ann 40\n"
    assert files["wav.scp"] == "recA a.wav\nrecB b.wav\n"
    assert files["stm"] == ";; notes\nrecA A ann 0 1 good\nrecA A bob 1 4 so\n"
    assert files["prompts"] == "ann-1 greet\n"
    assert files["README"] == others["README"]
    assert files["words"].startswith("day 1\ngood 1\n")
    assert "no 1" not in files["words"]
    assert (tmp_path / "wav/a.wav").read_text() == "audio"


def test_extra_files_are_sorted(tmp_path):
    extra = {"notes": "cy-1 b\nzed c\nann-1 a\n", "accents": "cy x\nann y\n"}
    options = "--utt_extra_files", "notes absent", "--spk-extra-files", "accents"
    files, _ = fix_directory(tmp_path, VALID | extra, *options)
    assert (files["notes"], files["accents"]) == ("ann-1 a\ncy-1 b\n", "ann y\ncy x\n")


def test_incomplete_optional_table_is_renamed_aside(tmp_path):
    files, output = fix_directory(tmp_path, VALID | {"spk2gender": "ann f\ncy m\n"})
    assert files == VALID | {"spk2gender.aside": "ann f\ncy m\n"}
    assert "it lacks 1 speaker, such as bob" in output


def test_table_that_lacks_only_dropped_utterances_stays(tmp_path):
    files, _ = fix_directory(
        tmp_path, add_table("vad.scp", UTTS[:4], "0:1", base=edit_table("text", "cy-1 no\n", ""))
    )
    assert files["vad.scp"] == format_table(UTTS[:4], "0:1")


def test_table_may_be_allowed_to_be_partial(tmp_path):
    partial = add_table("vad.scp", UTTS[:2], "0:1")
    assert fix_directory(tmp_path, partial, "--partial-files", "vad.scp")[0] == partial


def test_fix_rejects_mismatched_ids(tmp_path):
    make_directory(tmp_path, SEGMENTED | {"wav.scp": "recA.wav a\nrecB.wav b\nrecC c\n"})
    output = run_command("fix_data_dir", tmp_path, status=1)
    assert "only 1 of 5 utterances would be left" in output
    assert "segments has recA, and wav.scp has recA.wav" in output
    run_command("fix_data_dir", "--max-drop", 1, tmp_path)
    assert list(load_table(tmp_path / "text")) == ["cy-1"]


def test_fix_reports_nfc_and_nfd_ids(tmp_path):
    files = build_speaker_tables(a="a", b="b", é="é") | {"wav.scp": "0 x\na x\nb x\ne\u0301 x\n"}
    assert "accents are encoded differently" in fix_directory(tmp_path, files)[1]


def test_fix_replaces_tabs_in_segments(tmp_path):
    assert fix_directory(tmp_path, edit_segments(" ", "\t"))[0] == SEGMENTED


def test_fix_rejects_truncated_utt2spk(tmp_path):
    make_directory(tmp_path, VALID | {"utt2spk": "ann-1 ann\n"})
    assert "4 utterances, such as ann-2 (not in utt2spk)" in run_command(
        "fix_data_dir", tmp_path, status=1
    )


def test_ids_are_renamed_only_on_request(tmp_path):
    make_directory(
        tmp_path, build_speaker_tables(u1="b", u2="a") | {"ctm": "u1 1 0 1 x\nu1 1 1 1 y\n"}
    )
    assert "u1 sorts before u2, but its speaker b" in run_command(
        "fix_data_dir", tmp_path, status=1
    )
    run_command("fix_data_dir", "--no-spk-sort", tmp_path)
    run_command("fix_data_dir", "--rename-utts", "true", tmp_path)
    assert read_visible_files(tmp_path) == build_speaker_tables(**{"a-u2": "a", "b-u1": "b"}) | {
        "utt2old_id": "a-u2 u2\nb-u1 u1\n",
        "ctm": "b-u1 1 0 1 x\nb-u1 1 1 1 y\n",
    }


def test_new_ids_sort_if_one_speaker_id_is_a_prefix_of_another(tmp_path):
    files, _ = fix_directory(tmp_path, build_speaker_tables(a="s-1", z="s"), "--rename-utts")
    assert files["utt2spk"] == "s+z s\ns-1+a s-1\n"


@pytest.mark.parametrize("speaker", ["<s>", "z.#0"])
def test_renaming_rejects_speaker_id_with_reserved_symbol(speaker, tmp_path):
    make_directory(tmp_path, build_speaker_tables(u1=speaker, u2="1"))
    assert "reserved symbols" in run_command("fix_data_dir", "--rename-utts", tmp_path, status=1)


def test_renaming_preserves_recording_ids(tmp_path):
    swapped = SEGMENTED | {"utt2spk": format_table(UTTS, "z", "y")}
    files, _ = fix_directory(tmp_path, swapped, "--rename-utts")
    assert files["wav.scp"] == SEGMENTED["wav.scp"]
    assert files["segments"].endswith("y-cy-1 recC 0 9\nz-ann-1 recA 0 1.5\n")


def test_open_segment_end_is_read_from_audio(tmp_path):
    audio = write_silence(tmp_path / "c.wav", 2.5)
    directory = make_directory(
        tmp_path / "data", edit_table("wav.scp", "c.wav", str(audio), edit_segments("9", "-1"))
    )
    for seconds in 2.5, 10:
        write_silence(audio, seconds)
        run_command("fix_data_dir", directory, tmp_path / "copy")
        assert load_table(tmp_path / "copy/segments")["cy-1"] == f"recC 0 {seconds}"
    audio.unlink()
    run_command("fix_data_dir", directory)
    assert "no such file" in load_table(directory / "dropped")["cy-1"]


@pytest.mark.parametrize("name", ["text", "wav.scp"])
def test_fix_accepts_a_single_table(name, tmp_path):
    run_command(
        "fix_data_dir", make_directory(tmp_path / "src", {name: "b y\na x\n"}), tmp_path / "dst"
    )
    own = "a a\nb b\n"
    expected = {name: "a x\nb y\n", "utt2spk": own, "spk2utt": own, "dropped": ""}
    assert read_visible_files(tmp_path / "dst") == expected


def test_utt2spk_comes_from_spk2utt(tmp_path):
    assert fix_directory(tmp_path, {k: v for k, v in VALID.items() if k != "utt2spk"})[0] == VALID


def test_dry_run_lists_each_drop(tmp_path):
    _, output = fix_directory(
        tmp_path, VALID | {"text": format_table(UTTS[:3], "x")}, "--dry-run", "true"
    )
    assert "would drop bob-2: not in text" in output
    assert "would drop cy-1: not in text" in output


def test_valid_directory_is_unchanged(tmp_path):
    assert "nothing to fix" in fix_directory(tmp_path, ALL_TABLES)[1]
    assert sorted(os.listdir(tmp_path)) == sorted(ALL_TABLES)


def test_repeated_fix_adds_backup_and_appends_to_dropped(tmp_path):
    first = edit_table("text", "cy-1 no\n", "")
    make_directory(tmp_path, {".backup/text": "Kaldi's own"})
    fix_directory(tmp_path, first)
    with (tmp_path / "wav.scp").open("a") as file:
        file.write("ann-1 other.wav\n")
    assert ".backup/2" in run_command("fix_data_dir", tmp_path)
    assert list(load_table(tmp_path / "dropped")) == ["ann-1", "cy-1"]
    assert read_visible_files(tmp_path / ".backup/1") == first
    assert (tmp_path / ".backup/text").read_text() == "Kaldi's own"
    assert "Available: 1, 2." in run_command("fix_data_dir", "--restore", 3, tmp_path, status=1)


def test_linked_table_is_replaced_and_its_target_kept(tmp_path):
    directory = make_directory(tmp_path / "data", {k: v for k, v in VALID.items() if k != "text"})
    make_directory(tmp_path, {"text": VALID["text"] * 2})
    (directory / "text").symlink_to("../text")
    run_command("fix_data_dir", directory)
    assert read_visible_files(directory) == VALID
    assert (tmp_path / "text").read_text() == VALID["text"] * 2


def test_working_directory_can_be_fixed_and_keeps_its_modes(tmp_path):
    make_directory(tmp_path, VALID | {"text": VALID["text"] * 2})
    (tmp_path / "text").chmod(0o640)
    inode = tmp_path.stat().st_ino
    run_uttprep("fix_data_dir", ".", cwd=tmp_path)
    assert (read_visible_files(tmp_path), tmp_path.stat().st_ino) == (VALID, inode)
    assert (tmp_path / "text").stat().st_mode & 0o777 == 0o640


def test_fix_rejects_misnamed_table(tmp_path):
    src = make_directory(tmp_path, {"wav.scp": "a a.wav\n", "utt2spk.txt": "a ann\n"})
    assert "Rename it to utt2spk" in run_command("fix_data_dir", src, status=1)


def test_dry_run_runs_no_pipe(tmp_path):
    files = edit_table("wav.scp", "c.wav", f"touch {tmp_path}/ran |", edit_segments("9", "-1"))
    after, output = fix_directory(tmp_path, files, "--dry-run", "true")
    assert after == files
    assert "would run pipes to replace END -1 in 1 segment" in output
    assert "5 utterances in, 5 utterances out; would rewrite segments" in output


@pytest.mark.parametrize("stale", ["old-1 3\n", format_table(UTTS, 0, 1.0, 7), ""])
def test_stale_utt2dur_is_recomputed_from_segments(stale, tmp_path):
    files, output = fix_directory(tmp_path, SEGMENTED | {"utt2dur": stale})
    assert [float(line.split()[1]) for line in files["utt2dur"].splitlines()] == [1.5, 1, 2.5, 1, 9]
    assert "5 utterances (15.0 s) out" in output


def test_utt2dur_with_other_ids_gives_no_duration(tmp_path):
    _, output = fix_directory(tmp_path, VALID | {"utt2dur": "old-1 3\n"})
    assert "5 utterances in, 5 utterances out" in output


def test_channels_are_never_set_aside(tmp_path):
    files = edit_segments("0 9", "0 -1 1") | {"reco2dur": "recA 4\nrecB 4\nrecC 8\n"}
    files, _ = fix_directory(tmp_path, files | {"utt2channel": "bob-1 1\nann-1 x\n"})
    assert files["utt2channel"] == "bob-1 1\n"
    assert files["segments"].endswith("cy-1 recC 0 8 1\n")
    assert files["dropped"].startswith("ann-1 utt2channel: not a channel number")
