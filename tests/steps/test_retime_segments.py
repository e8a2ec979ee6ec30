import json
import logging
import shutil

import numpy as np
import pytest
import soundfile

import uttprep
from helpers import load_table, make_directory, run_uttprep
from synthetic_speech import RATE, Speech, concatenate_speech, synthesize_sentence
from uttprep.annotations.ctm import read_ctm

SENTENCES = [synthesize_sentence(seed) for seed in range(30)]
OTHER_TEXTS = [" ".join(synthesize_sentence(seed).words) for seed in range(100, 106)]
PAUSE = Speech(np.zeros(RATE), [], [])


def list_cues(parts):
    """[start, end, text] of each part that has words."""
    offsets = np.cumsum([0, *(len(part.samples) for part in parts)]) / RATE
    return [
        [offset + part.times[0][0], offset + part.times[-1][1], " ".join(part.words)]
        for offset, part in zip(offsets, parts, strict=False)
        if part.words
    ]


def shift_cues(cues, move):
    return [[move(start), move(end), text] for start, end, text in cues]


def write_source(directory, parts, cues, **files):
    files = {
        "wav.scp": f"talk {directory / 'talk.wav'}\n",
        "segments": "".join(f"c{i:02} talk {a:.3f} {b:.3f}\n" for i, (a, b, _) in enumerate(cues)),
        "text": "".join(f"c{i:02} {text}\n" for i, (_, _, text) in enumerate(cues)),
    } | files
    soundfile.write(
        make_directory(directory, files) / "talk.wav", concatenate_speech(parts)[0], RATE
    )
    return directory


def write_subtitles(directory, parts, cues):
    blocks = (f"00:{a:06.3f} --> 00:{b:06.3f}\n{text}\n\n" for a, b, text in cues)
    make_directory(directory, {"talk.vtt": "WEBVTT\n\n" + "".join(blocks)})
    soundfile.write(directory / "talk.wav", concatenate_speech(parts).samples, RATE)
    return directory


def assert_segments_fit(directory, expected_cues):
    """Each segment has all of its words, and no more than the padding."""
    rows = [row.split()[1:3] for row in load_table(directory / "segments").values()]
    margins = (np.array(rows, float) - [cue[:2] for cue in expected_cues]) * [-1, 1]
    assert margins.min() > -0.03 and margins.max() < 0.4


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The cues drift, and jump in the middle, so that the last ones are past the end."""
    directory = tmp_path_factory.mktemp("trained")
    cues = [
        [time * 25 / 24 + 15 * (index >= 15) for time in cue[:2]] + cue[2:]
        for index, cue in enumerate(list_cues(SENTENCES))
    ]
    uttprep.retime_segments(write_source(directory / "src", SENTENCES, cues), directory / "dst")
    return directory


@pytest.fixture
def model(trained):
    return trained / "dst/acoustic_model.npz"


@pytest.fixture
def retime(model, tmp_path):
    def retime_cues(parts, cues, files=None, **options):
        source = write_source(tmp_path / "src", parts, cues, **files or {})
        return uttprep.retime_segments(
            source, tmp_path / "dst", acoustic_model=model, **options
        ).path

    return retime_cues


def test_training_repairs_a_drift_and_a_jump(trained):
    assert_segments_fit(trained / "dst", list_cues(SENTENCES))
    given, retimed = (load_table(trained / name / "segments") for name in ("src", "dst"))
    starts = {key: float(row.split()[1]) for key, row in retimed.items()}
    for key, shift in load_table(trained / "dst/utt2shift").items():
        assert float(given[key].split()[1]) + float(shift) == pytest.approx(starts[key], abs=0.011)
    word_starts = [starts[word.key] + word.start for word in read_ctm(trained / "dst/ctm")]
    errors = np.array(word_starts) - np.array(concatenate_speech(SENTENCES).times)[:, 0]
    assert np.quantile(np.abs(errors), 0.9) < 0.05


def test_wrong_cues_are_dropped_or_flagged_and_their_neighbours_stay(retime):
    expected = list_cues(SENTENCES[:7])
    cues = shift_cues(expected, lambda time: time + 1.3)
    cues[1][2], cues[3][2] = OTHER_TEXTS[:2]
    cues[5][2] = " ".join([*SENTENCES[5].words[:3], "sisisi", *SENTENCES[5].words[5:]])
    directory = retime(SENTENCES[:7], [*cues, [900, 903, OTHER_TEXTS[2]]])
    reasons = load_table(directory / "dropped")
    assert list(reasons) == ["c01", "c03", "c07"]
    assert "not found" in reasons["c01"] and "outside the audio" in reasons["c07"]
    assert list(load_table(directory / "flags.alignment")) == ["c05"]
    assert_segments_fit(directory, [expected[index] for index in (0, 2, 4, 5, 6)])


def test_speech_without_a_cue_is_in_no_segment_and_takes_a_cue_number(retime):
    cues = list_cues(SENTENCES[:4])
    expected = [cues[0], cues[2], cues[3]]
    given = [[0, cues[1][1], cues[0][2]], cues[2], cues[3]]
    directory = retime(SENTENCES[:4], given, {"utt2cue": "c00 0\nc01 1\nc02 2\n"})
    assert_segments_fit(directory, expected)
    assert load_table(directory / "utt2cue") == {"c00": "0", "c01": "2", "c02": "3"}


def test_untranscribed_speech_inside_a_cue_is_flagged(retime):
    parts = [*SENTENCES[:2], synthesize_sentence(200, 3), SENTENCES[2]]
    first, left, _, right = list_cues(parts)
    joined = [left[0], right[1], f"{left[2]} {right[2]}"]
    directory = retime(parts, [first, joined])
    assert_segments_fit(directory, [first, joined])
    assert list(load_table(directory / "flags.alignment")) == ["c01"]


def test_the_times_select_among_repetitions_of_a_short_cue(retime):
    word = synthesize_sentence(201, 1)
    parts = [SENTENCES[0], *[word, PAUSE] * 5, SENTENCES[1]]
    expected = [list_cues(parts)[index] for index in (0, 2, 4, 6)]
    assert_segments_fit(retime(parts, shift_cues(expected, lambda time: time + 2)), expected)


def test_cues_in_the_wrong_order_are_both_found(retime):
    expected = list_cues(SENTENCES[:4])
    cues = [list(cue) for cue in expected]
    cues[2][0] = cues[1][0] - 0.5
    assert_segments_fit(retime(SENTENCES[:4], cues), expected)


@pytest.mark.parametrize("word_count", [1, 2, 8])
def test_a_cue_far_out_of_order_is_dropped(retime, word_count):
    parts = [*SENTENCES[:6], synthesize_sentence(202, word_count), SENTENCES[6]]
    cues = list_cues(parts)
    expected = [*cues[:6], cues[7]]
    start, end, text = cues.pop(6)
    assert start - cues[1][0] > 12
    directory = retime(parts, [*cues, [cues[1][0], cues[1][0] + end - start, text]])
    assert load_table(directory / "dropped").keys() == {"c07"}
    assert "not found" in load_table(directory / "dropped")["c07"]
    assert_segments_fit(directory, expected)


def test_a_short_cue_that_the_audio_cannot_confirm_is_flagged(retime):
    word = synthesize_sentence(201, 2)
    texts = [" ".join(word.words), "1984", "<unk>"]
    parts = [each for index in range(3) for each in (SENTENCES[index], PAUSE, word, PAUSE)]
    cues = list_cues(parts)
    for cue, text in zip(cues[1::2], texts, strict=True):
        cue[2] = text
    directory = retime(parts, cues)
    assert list(load_table(directory / "flags.alignment")) == ["c03"]
    assert [each.confidence for each in read_ctm(directory / "ctm") if each.key == "c03"] == [0.2]


def test_no_wrong_cue_of_one_syllable_passes(retime):
    spoken, written = ["ma", "te", "lo", "bi"], ["la", "ke", "mo", "me"]
    words = [
        next(each for seed in range(999) if (each := synthesize_sentence(seed, 1)).words == [word])
        for word in spoken
    ]
    parts = [each for pair in zip(SENTENCES, words, strict=False) for each in pair] + [SENTENCES[4]]
    cues = list_cues(parts)
    for cue, text in zip(cues[1::2], written, strict=True):
        cue[2] = text
    directory = retime(parts, cues)
    caught = load_table(directory / "flags.alignment")
    caught |= load_table(directory / "dropped") if (directory / "dropped").exists() else {}
    assert caught.keys() == {"c01", "c03", "c05", "c07"}


def test_a_number_at_the_edge_of_written_text_keeps_its_audio(retime):
    expected = list_cues(SENTENCES[:3])
    cues = shift_cues(expected, lambda time: time + 1)
    cues[1][2] = " ".join(SENTENCES[1].words[:-1]).title() + ", 1984."
    assert_segments_fit(retime(SENTENCES[:3], cues), expected)


def test_each_channel_is_searched_alone(model, tmp_path):
    sides = SENTENCES[:2], SENTENCES[2:4]
    expected = [cue for parts in sides for cue in list_cues(parts)]
    channels = {"utt2channel": "c00 0\nc01 0\nc02 1\nc03 1\n"}
    source = write_source(
        tmp_path / "src", [PAUSE], shift_cues(expected, lambda t: t + 1), **channels
    )
    left, right = (np.r_[concatenate_speech(parts).samples, np.zeros(9 * RATE)] for parts in sides)
    soundfile.write(source / "talk.wav", np.c_[left[: 12 * RATE], right[: 12 * RATE]], RATE)
    uttprep.retime_segments(source, tmp_path / "dst", acoustic_model=model)
    assert_segments_fit(tmp_path / "dst", expected)


def test_text_of_another_recording_stops_the_stage(tmp_path):
    cues = [
        [*cue[:2], text] for cue, text in zip(list_cues(SENTENCES[:6]), OTHER_TEXTS, strict=True)
    ]
    with pytest.raises(uttprep.DataError, match=r"talk: \d of its 6 cues are not in .*talk.wav"):
        uttprep.retime_segments(
            write_source(tmp_path / "src", SENTENCES[:6], cues), tmp_path / "dst"
        )


def test_other_recordings_keep_their_rows_and_stale_tables_are_omitted(retime, tmp_path):
    (start, end, text), other_line = list_cues(SENTENCES[:1])[0], "z 1 0.10 0.20 word\n"
    files = {
        "wav.scp": f"exact missing.wav\ntalk {tmp_path / 'src/talk.wav'}\n",
        "segments": f"c00 talk {start + 1} {end + 1}\nz exact 1 2\n",
        "text": f"c00 {text}\nz word\n",
        "reco2timing": "talk approximate\n",
        "vad.scp": "c00 0:1\nz 0:1\n",
        "ctm": f"c00 1 0.00 0.10 stale\n{other_line}",
    }
    directory = retime(SENTENCES[:1], [], files, only_approximate=True)
    assert load_table(directory / "segments")["z"] == "exact 1 2"
    assert [word.word for word in read_ctm(directory / "ctm")] == [*text.split(), "word"]
    assert not (directory / "vad.scp").exists() and not (directory / "reco2timing").exists()


def test_align_text_realigns_only_the_edited_cue(trained, tmp_path, caplog):
    caplog.set_level(logging.INFO, "uttprep")
    source = shutil.copytree(trained / "dst", tmp_path / "src")
    old_text = load_table(source / "text")["c03"]
    (source / "text").write_text((source / "text").read_text().replace(old_text, OTHER_TEXTS[0]))
    aligned = uttprep.align_text(source, tmp_path / "dst", textgrid=True).path
    assert "kept the alignments of 29" in caplog.text and "training" not in caplog.text
    before, after = (load_table(path / "utt2mismatch") for path in (source, aligned))
    assert [key for key in before if before[key] != after[key]] == ["c03"]
    assert "c03" in load_table(aligned / "flags.alignment")
    tokens = " ".join(load_table(source / "text").values()).split()
    assert [word.word for word in read_ctm(aligned / "ctm")] == tokens


@pytest.mark.parametrize(("arguments", "is_kept"), [([], False), (["--skip-retimed"], True)])
def test_a_model_option_realigns_retimed_cues_by_default(
    retime, model, tmp_path, arguments, is_kept
):
    source = retime(SENTENCES[:1], list_cues(SENTENCES[:1]))
    (source / "utt2mismatch").write_text("c00 77.0000\n")
    arguments = [*arguments, "--acoustic-model", model, source, tmp_path / "aligned"]
    assert uttprep.align_text.main(list(map(str, arguments))) == 0
    assert (load_table(tmp_path / "aligned/utt2mismatch")["c00"] == "77.0000") == is_kept


def test_run_retimes_subtitles_except_in_test_sets(model, tmp_path):
    expected = list_cues(SENTENCES[:4])
    cues = shift_cues(expected, lambda time: time + 0.2)
    cues[1][2] = OTHER_TEXTS[0]
    for name in "train", "test":
        write_subtitles(tmp_path / "src" / name, SENTENCES[:4], cues)
    out = tmp_path / "out"
    options = ["--lang", "und", "--sets", "train test", "--method", "energy", "--align", "true"]
    process = run_uttprep(
        "run", "--src", tmp_path / "src", "--out", out, *options, "--acoustic-model", model
    )
    assert "kept the alignments of 3" in process.stdout
    assert_segments_fit(out / "train/retimed", [expected[0], *expected[2:]])
    assert load_table(out / "test/vad/segments") == load_table(out / "test/raw/segments")
    kept, dropped = list(load_table(out / "train/raw/text"))[:2]
    assert "its start moved by -0." in run_uttprep("explain_utt", out / "train", kept).stdout
    assert "not found" in run_uttprep("explain_utt", out / "train", dropped).stdout
    page = (out / "report.html").read_text()
    assert "Retiming" in page and "its words were not found" in page
    process = run_uttprep("run", "--out", out, "--stage", 4, "--encoder", tmp_path, status=2)
    assert "belongs to stage 3, retime_segments" in process.stderr


def test_run_omits_the_stage_without_subtitles_or_with_retime_false(tmp_path):
    cues, out = list_cues(SENTENCES[:1]), tmp_path / "out"
    subtitles = write_subtitles(tmp_path / "subtitles", SENTENCES[:1], cues)
    exact = write_source(tmp_path / "exact", SENTENCES[:1], cues)
    options = {"out": out, "lang": "und", "method": "energy", "stop_stage": 3}
    for source, retime in (exact, "auto"), (subtitles, False):
        uttprep.run_recipe(src=source, retime=retime, **options)
        commands = [
            stage["command"] for stage in json.loads((out / ".run.json").read_text())["stages"]
        ]
        assert "retime_segments" not in commands and not (out / "retimed").exists()
    with pytest.raises(uttprep.UsageError, match="there are no subtitles"):
        uttprep.run_recipe(src=exact, encoder=[tmp_path], **options)
    with pytest.raises(uttprep.UsageError, match="retiming moves the cues"):
        uttprep.run_recipe(src=subtitles, vad=out / "vad/vad.scp", out=out, lang="und")
