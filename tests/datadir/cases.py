"""Small directories, each with the verdict that validate_data_dir.sh of Kaldi f400766 gave.

With $KALDI_ROOT set, the tests ask Kaldi again.
"""

from typing import NamedTuple

from datadir.tools import SEGMENTED, UTTS, VALID, format_table
from helpers import make_directory

PASS, FAIL = True, False
SPEAKERS, RECORDINGS = ["ann", "bob", "cy"], ["recA", "recB", "recC"]


class Case(NamedTuple):
    kaldi: bool
    files: dict
    message: str = ""
    """A substring of our report; empty for a valid directory."""
    flags: str = "--no-feats"
    fixable: bool = True

    def write_files(self, directory):
        return make_directory(
            directory, {name: v for name, v in self.files.items() if v is not None}
        )


def edit_table(name, old, new, base=VALID):
    assert old in base[name]
    return base | {name: base[name].replace(old, new)}


def add_table(name, keys, *values, base=VALID):
    return base | {name: format_table(keys, *values)}


def replace_everywhere(old, new):
    return {name: text.replace(old, new) for name, text in VALID.items()}


def reverse_table(name, base=VALID):
    return base | {name: "".join(reversed(base[name].splitlines(keepends=True)))}


def edit_segments(old, new):
    return edit_table("segments", old, new, SEGMENTED)


def build_speaker_tables(**speaker_ids):
    spk2utt = sorted((speaker, utt) for utt, speaker in speaker_ids.items())
    return {
        "utt2spk": format_table(speaker_ids, *speaker_ids.values()),
        "spk2utt": "".join(f"{speaker} {utt}\n" for speaker, utt in spk2utt),
        "text": format_table(speaker_ids, "hello"),
        "wav.scp": format_table(speaker_ids, "x.wav"),
    }


ALL_TABLES = VALID | {
    **dict.fromkeys(["feats.scp", "vad.scp"], format_table(UTTS, "x.ark:9")),
    **dict.fromkeys(["utt2dur", "reco2dur", "utt2warp"], format_table(UTTS, "1.25")),
    **dict.fromkeys(["utt2lang", "utt2uniq"], format_table(UTTS, "en")),
    **dict.fromkeys(["spk2warp", "cmvn.scp"], format_table(SPEAKERS, "1")),
    "utt2num_frames": format_table(UTTS, "123"),
    "spk2gender": format_table(SPEAKERS, "f", "m"),
    "reco2file_and_channel": format_table(UTTS, "x A", "x B"),
}
ONE_SPEAKER = VALID | {"utt2spk": format_table(UTTS, "all"), "spk2utt": f"all {' '.join(UTTS)}\n"}
NON_PRINT = "--no-feats --non-print"

AGREED = {
    "plain": Case(PASS, VALID),
    "segments": Case(PASS, SEGMENTED),
    "every table": Case(PASS, ALL_TABLES, flags=""),
    "one speaker": Case(PASS, ONE_SPEAKER),
    "tabs after ids": Case(PASS, replace_everywhere(" ", "\t")),
    "two spaces": Case(PASS, replace_everywhere(" ", "  ")),
    "space at line ends": Case(PASS, replace_everywhere("\n", " \n")),
    "space at line starts": Case(PASS, edit_table("text", "bob-1", " bob-1")),
    "empty transcript": Case(PASS, edit_table("text", "bob-2 yes", "bob-2")),
    "other scripts": Case(PASS, edit_table("text", "yes", "été 你好 ក\u200bខ"), flags=NON_PRINT),
    "accent in an id": Case(PASS, replace_everywhere("cy", "çy"), flags=NON_PRINT),
    "capitals sort first": Case(PASS, build_speaker_tables(Z1="Z", a1="a")),
    "symbols inside words": Case(PASS, edit_table("text", "yes", "a<s>b #01 x#0")),
    "tilde inside a command": Case(PASS, edit_table("wav.scp", "sox c", "sox ~/c")),
    "channel 1": Case(PASS, add_table("reco2file_and_channel", RECORDINGS, "x 1", base=SEGMENTED)),
    "duration with an exponent": Case(PASS, add_table("utt2dur", UTTS, "1e-1")),
    "unknown table, unsorted": Case(PASS, add_table("utt2age", ["cy-1", "zed", "ann-1"], "30")),
    "our sparse tables": Case(
        PASS, add_table("flags.vad", ["bob-2"], "no_speech") | {"words": "no 1\n"}
    ),
    "partial utt2channel": Case(PASS, add_table("utt2channel", UTTS[1:], 1, "A")),
    "no text, with its flag": Case(PASS, VALID | {"text": None}, flags="--no-feats --no-text"),
    "bad text, with its flag": Case(PASS, reverse_table("text"), flags="--no-feats --no-text"),
    "no audio, with its flag": Case(PASS, VALID | {"wav.scp": None}, flags="--no-feats --no-wav"),
    "control character, with its flag": Case(
        PASS, edit_table("text", "yes", "y\aes"), flags=NON_PRINT
    ),
    "no utt2spk": Case(FAIL, VALID | {"utt2spk": None}, "utt2spk: the file is missing"),
    "no spk2utt": Case(FAIL, VALID | {"spk2utt": None}, "spk2utt: the file is missing"),
    "no text": Case(FAIL, VALID | {"text": None}, "add --no-text"),
    "no audio": Case(FAIL, VALID | {"wav.scp": None}, "add --no-wav"),
    "segments, no audio": Case(
        FAIL, SEGMENTED | {"wav.scp": None}, "wav.scp: the", "--no-feats --no-wav", fixable=False
    ),
    "empty utt2spk": Case(FAIL, VALID | {"utt2spk": ""}, "utt2spk is empty", fixable=False),
    "empty spk2utt": Case(FAIL, VALID | {"spk2utt": ""}, "speaker of utt2spk missing (3 times)"),
    "empty text": Case(FAIL, VALID | {"text": ""}, "missing (5 times)", fixable=False),
    "unsorted utt2spk": Case(FAIL, reverse_table("utt2spk"), "line 2: bob-2 comes after cy-1"),
    "unsorted spk2utt": Case(FAIL, reverse_table("spk2utt"), "spk2utt: not in byte order"),
    "unsorted text": Case(FAIL, reverse_table("text"), "text: not in byte order (4 times)"),
    "unsorted wav.scp": Case(FAIL, reverse_table("wav.scp"), "wav.scp: not in byte order"),
    "unsorted segments": Case(FAIL, reverse_table("segments", SEGMENTED), "segments: not in byte"),
    "sorted as a dictionary": Case(FAIL, build_speaker_tables(a1="a", Z1="Z"), "Z1 comes after a1"),
    "not by speaker": Case(FAIL, build_speaker_tables(u1="b", u2="a"), "--rename-utts true"),
    "13_1 before 1_2": Case(
        FAIL, build_speaker_tables(**{"13_1": "13", "1_2": "1"}), "line 2: 1_2 1 after"
    ),
    "tab among spaces": Case(FAIL, edit_table("utt2spk", "bob-2 ", "bob-2\t"), "mix of tabs and"),
    "spk2utt lacks one": Case(
        FAIL, edit_table("spk2utt", " bob-2", ""), "only one file assigns it bob-2"
    ),
    "spk2utt in another order": Case(
        FAIL, edit_table("spk2utt", "bob-1 bob-2", "bob-2 bob-1"), "bob: different order"
    ),
    "spk2utt has an unknown id": Case(
        FAIL, edit_table("spk2utt", "cy-1\n", "cy-1\nd d-1\n"), "line 4: d"
    ),
    "repeated line": Case(FAIL, edit_table("text", "cy-1 no\n", "cy-1 no\n" * 2), "lines 5 and 6"),
    "two transcripts": Case(
        FAIL, edit_table("text", "no\n", "no\ncy-1 oh\n"), "conflicting values"
    ),
    "two speakers": Case(
        FAIL, edit_table("utt2spk", "cy\n", "cy\ncy-1 d\n"), "lines 5 and 6: cy-1"
    ),
    "no final newline": Case(FAIL, edit_table("text", "no\n", "no"), "no newline at the end"),
    "blank line": Case(FAIL, edit_table("wav.scp", "bob-1", "\nbob-1"), "blank line\n    line 3"),
    "blank last line": Case(FAIL, edit_table("text", "no\n", "no\n\n"), "blank line\n    line 6"),
    "CRLF": Case(
        FAIL, replace_everywhere("\n", "\r\n"), "text: a Windows line end (CRLF) (5 times)"
    ),
    "CR": Case(FAIL, edit_table("text", "\n", "\r"), "lines end with CR"),
    "CR inside a line": Case(FAIL, edit_table("text", "so they", "so\rthey"), "line 3: U+000D"),
    "byte-order mark": Case(FAIL, edit_table("text", "ann-1", "\ufeffann-1"), "a byte-order mark"),
    "UTF-16": Case(FAIL, VALID | {"text": VALID["text"].encode("utf-16")}, "UTF-16"),
    "no-break space": Case(
        FAIL, edit_table("text", "it is", "it\xa0is"), "line 2: U+00A0 NO-BREAK SPACE", NON_PRINT
    ),
    "wide space after an id": Case(
        FAIL, edit_table("text", "2 it", "2\u3000it"), "U+3000", NON_PRINT
    ),
    "control character": Case(FAIL, edit_table("text", "yes", "y\aes"), "line 4: U+0007"),
    "sentence marks": Case(FAIL, edit_table("text", "yes", "<s> yes </s>"), "line 4: <s> in"),
    "#0": Case(FAIL, edit_table("text", "yes", "item #0."), "line 4: #0 in"),
    "text lacks one": Case(FAIL, edit_table("text", "bob-2 yes\n", ""), "missing\n    bob-2"),
    "text has an unknown id": Case(FAIL, edit_table("text", "no\n", "no\nzed hi\n"), "line 6: zed"),
    "wav.scp lacks one": Case(
        FAIL, edit_table("wav.scp", "ann-2 a2.wav\n", ""), "missing\n    ann-2"
    ),
    "tilde": Case(FAIL, edit_table("wav.scp", "a2.wav", "~/a2.wav"), "starts with ~\n    line 2"),
    "segment of three fields": Case(FAIL, edit_segments("2 3", "2"), "line 2: expected UTTERANCE"),
    "segment of six fields": Case(FAIL, edit_segments("2 3", "2 3 0 0"), "an invalid segment"),
    "segment backwards": Case(FAIL, edit_segments("2 3", "3 2"), "END greater than START"),
    "segment of no length": Case(FAIL, edit_segments("2 3", "2 2.0"), "END greater than START"),
    "segment to -1": Case(
        FAIL,
        add_table("reco2dur", RECORDINGS, "9", base=edit_segments("0 9", "0 -1")),
        "ends at -1",
    ),
    "segments lacks one": Case(FAIL, edit_segments("ann-2 recB 2 3\n", ""), "missing\n    ann-2"),
    "unknown recording": Case(FAIL, edit_segments("recC", "recD"), "recording of segments missing"),
    "unused recording": Case(
        FAIL, edit_table("wav.scp", "c.wav\n", "c.wav\nrecD d.wav\n", SEGMENTED), "line 4: recD"
    ),
    "feats.scp lacks one": Case(
        FAIL, add_table("feats.scp", UTTS[1:], "x:1"), "feats.scp: utter", ""
    ),
    "vad.scp lacks one": Case(FAIL, add_table("vad.scp", UTTS[1:], "0:1"), "renames this file"),
    "utt2lang lacks one": Case(FAIL, add_table("utt2lang", UTTS[1:], "en"), "utt2lang: utterance"),
    "utt2uniq has an unknown id": Case(FAIL, add_table("utt2uniq", [*UTTS, "z"], "u"), "line 6: z"),
    "cmvn.scp lacks one": Case(
        FAIL, add_table("cmvn.scp", SPEAKERS[1:], "x:1"), "speaker of utt2spk"
    ),
    "spk2gender lacks one": Case(
        FAIL, add_table("spk2gender", SPEAKERS[1:], "m"), "missing\n    ann"
    ),
    "gender in capitals": Case(FAIL, add_table("spk2gender", SPEAKERS, "F", "Male"), "not m or f"),
    "other gender": Case(FAIL, add_table("spk2gender", SPEAKERS, "x", "m"), "renames this file"),
    "zero duration": Case(FAIL, add_table("utt2dur", UTTS, "0", "1"), "line 1: ann-1 0"),
    "negative duration": Case(FAIL, add_table("utt2dur", UTTS, "-1", "1"), "seconds above 0"),
    "half a frame": Case(FAIL, add_table("utt2num_frames", UTTS, "1.5", "2"), "not an integer"),
    "utterance warp": Case(FAIL, add_table("utt2warp", UTTS, "1.5", "1"), "between 0.5 and 1.5"),
    "speaker warp": Case(FAIL, add_table("spk2warp", SPEAKERS, "0.5", "1"), "between 0.5 and 1.5"),
    "reco2dur by utterance": Case(
        FAIL, add_table("reco2dur", UTTS, "1", base=SEGMENTED), "reco2dur"
    ),
    "channel C": Case(FAIL, add_table("reco2file_and_channel", UTTS, "x C"), "RECORDING FILE A"),
}
# docs/data-directories.md lists each of these.
DIFFERENT = {
    "not by speaker, with its flag": Case(
        FAIL, build_speaker_tables(u1="b", u2="a"), "", "--no-feats --no-spk-sort"
    ),
    "segment with a channel": Case(FAIL, edit_segments("2 3", "2 3 1")),
    "invalid utt2channel": Case(PASS, add_table("utt2channel", UTTS, "left", 0), "not a channel"),
    "no features": Case(FAIL, VALID, flags=""),
    "speaker with a space": Case(
        PASS, edit_table("utt2spk", "cy\n", "c y\n"), "not UTTERANCE SPEAKER"
    ),
    "blank line in utt2spk": Case(PASS, edit_table("utt2spk", "cy\n", "cy\n\n"), "a blank line"),
    "CRLF in wav.scp": Case(PASS, edit_table("wav.scp", "\n", "\r\n"), "CRLF"),
    "no path": Case(PASS, edit_table("wav.scp", " a2.wav", ""), "no path or command"),
    "negative start": Case(PASS, edit_segments("2 3", "-2 3"), "START must be at least 0"),
    "decimal comma": Case(PASS, add_table("utt2dur", UTTS, "1,5", "2"), "such as 1.5"),
    "segments lacks one, no text": Case(
        PASS,
        edit_segments("ann-2 recB 2 3\n", "") | {"text": None},
        "ann-2",
        "--no-feats --no-text",
    ),
    "Latin-1": Case(
        PASS,
        VALID | {"text": VALID["text"].replace("no", "été").encode("latin-1")},
        "line 5: byte 0xE9",
        NON_PRINT,
        fixable=False,
    ),
}
CASES = AGREED | DIFFERENT
