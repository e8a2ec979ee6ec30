"""align_text and segment_data: faults found, long recordings, word times, speed and memory.

Optional environment: UTTPREP_MBOSHI is full_corpus_newsplit/train of the Mboshi corpus,
UTTPREP_HINDI is corpus/data of Hindi-Speech-Corpus, UTTPREP_MFA the `mfa` executable, and
UTTPREP_ALIGNMENT_PARTS a subset of the names in `run`. The CTC rows need --peer-python with
uttprep[ctc] installed too.
"""

import os
import random
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import alignment_data as corpora
import numpy as np
import soundfile
from harness import UTTPREP, print_result, run_benchmarks

CTC_MODEL = "facebook/wav2vec2-base-960h"


def run_stage(bench, command, source, *options, python=None):
    destination = source.with_name(f"{source.name}_{command.partition('_')[0]}")
    argv = [python or UTTPREP[0], *UTTPREP[1:], command, "--nj", 1, *options, source, destination]
    return destination, bench.measure_command(argv, fresh=[destination], repeats=1)


def write_corpus(bench, name, utterances, has_text=True):
    return corpora.write_data_directory(bench.scratch / name, utterances, has_text)


def format_speed(utterances, cost):
    seconds = sum(soundfile.info(each.path).duration for each in utterances)
    return f"{seconds / 60:.0f} min at {seconds / cost.cpu:.0f} times real time"


def measure_mismatches(bench, name, utterances, run_count):
    totals, found, flagged = Counter(), Counter(), Counter()
    for seed in range(bench.scale_count(run_count)):
        corrupted, kinds = corpora.corrupt_transcripts(utterances, seed)
        aligned, cost = run_stage(bench, "align_text", write_corpus(bench, name, corrupted))
        scores = {
            key: float(row[0]) for key, row in corpora.read_rows(aligned / "utt2mismatch").items()
        }
        threshold = np.quantile([score for key, score in scores.items() if key not in kinds], 0.95)
        flags = corpora.read_rows(aligned / "flags.alignment")
        for key, score in scores.items():
            edit, word_count = kinds.get(key, ("untouched", 0))
            kind = f"{word_count}-word {edit}" if word_count else edit
            totals[kind] += 1
            found[kind] += score > threshold
            flagged[kind] += key in flags
    print_result(f"{name}: train and align", cost, note=format_speed(utterances, cost))
    for label, counts in ("found at 5% false flags", found), ("flagged by default", flagged):
        cells = (f"{kind} {counts[kind]}/{totals[kind]}" for kind in sorted(totals))
        print(f"  {label}:", ", ".join(cells), flush=True)


def measure_small_corpora(bench, name, utterances, run_count):
    """Corpora of 12 utterances of under 6 s, one of which has the transcript of another."""
    short = [each for each in utterances if soundfile.info(each.path).duration < 6]
    found_count, other_counts = 0, []
    for seed in range(bench.scale_count(run_count)):
        donor, swapped, *others = random.Random(seed).sample(short, 13)
        source = write_corpus(bench, "small", [swapped._replace(words=donor.words), *others])
        flags = corpora.read_rows(run_stage(bench, "align_text", source)[0] / "flags.alignment")
        found_count += swapped.key in flags
        other_counts.append(len(flags.keys() - {swapped.key}))
    print(f"{name}, 12 utterances: {found_count} swaps flagged; others flagged: {other_counts}")


def measure_clips(bench, utterances, word_times):
    """The first second of audio after each word, as a file with the words that it contains."""
    (directory := bench.scratch / "clip_audio").mkdir()
    clips = []
    for key, path, words in utterances:
        samples, times = soundfile.read(path, dtype="int16")[0], np.array(word_times[key])
        for index, start in enumerate(times[:, 0]):
            if len(clips) < bench.scale_count(20_000) and start + 1 < len(samples) / corpora.RATE:
                clip_path = directory / f"{key}-{index}.wav"
                clip = samples[round(start * corpora.RATE) :][: corpora.RATE]
                soundfile.write(clip_path, clip, corpora.RATE)
                stop = times.mean(axis=1).searchsorted(start + 1)
                clips.append(corpora.Utterance(clip_path.stem, clip_path, words[index:stop]))
    _, cost = run_stage(bench, "align_text", write_corpus(bench, "clips", clips))
    print_result(f"{len(clips):,} clips of 1 s", cost, note=format_speed(clips, cost))


def measure_long_recordings(bench, name, recordings, *options, python=None):
    source = write_corpus(bench, name, [recording.utterance for recording in recordings])
    source, _ = run_stage(bench, "compute_vad", source)
    try:
        aligned, cost = run_stage(bench, "align_text", source, *options, python=python)
    except SystemExit as refusal:
        print(f"{name}: {str(refusal).splitlines()[-1]}")
        return
    segmented, _ = run_stage(bench, "segment_data", aligned)
    kept, correct, preamble = corpora.score_segments(segmented, recordings)
    note = f"{kept:.2%} of words kept, {correct:.2%} of them correct, {preamble:.2f} s of preamble"
    print_result(name, cost, note=note)


def join_into_chapters(bench, name, utterances, word_times):
    """Recordings of 10 minutes. Each takes its preamble and unspoken sentence from another."""
    ends = np.cumsum([soundfile.info(each.path).duration for each in utterances])
    edges = ends.searchsorted(np.linspace(0, ends[-1], round(ends[-1] / 600) + 1), "right")
    groups = [utterances[start:stop] for start, stop in pairwise(edges)]
    return [
        corpora.join_utterances(
            group,
            word_times,
            bench.scratch / f"{name}{index}.wav",
            groups[index - 1][-12:],
            groups[index - 2][5].words,
        )
        for index, group in enumerate(groups)
    ]


def measure_scaling(bench, utterances, word_times, model):
    costs = []
    for hours in 1, bench.scale_count(10):
        path = bench.scratch / "hours.wav"
        recording = corpora.join_utterances(utterances * hours, word_times, path)
        source = write_corpus(bench, "hours", [recording.utterance])
        for label, options in ("saved model", ["--acoustic-model", model]), ("training", []):
            aligned, cost = run_stage(bench, "align_text", source, *options)
            times = np.array(corpora.read_word_times(aligned / "ctm")["hours"])
            share = (np.abs(times - recording.word_times).max(axis=1) < 0.5).mean()
            costs.append(cost.cpu)
            ratio = cost.cpu / costs[(len(costs) - 1) % 2]
            note = f"{share:.1%} of words within 0.5 s; {ratio:.1f} times one hour"
            print_result(f"{hours} hour recording, {label}", cost, note=note)
        print_result(
            f"{hours} hour recording, segment_data", run_stage(bench, "segment_data", aligned)[1]
        )
        path.unlink()


def measure_peers(bench, utterances, hour_cost):
    if bench.peer_python:
        sample = utterances[::20]
        script = Path(__file__).with_name("align_as_ctc_segmentation.py")
        argv = [bench.peer_python, script, CTC_MODEL]
        start_up, peer = (
            bench.measure_command([*argv, write_corpus(bench, "sample", part)], repeats=1).cpu
            for part in ([], sample)
        )
        total, part = (
            sum(soundfile.info(each.path).duration for each in rows)
            for rows in (utterances, sample)
        )
        note = f"peer extrapolated from {part:.0f} s"
        print_result(
            "an hour, against ctc-segmentation",
            hour_cost,
            (peer - start_up) * total / part,
            15,
            note,
        )
    sample = utterances[:125]
    _, cost = run_stage(bench, "align_text", write_corpus(bench, "sample", sample))
    peer = None
    if mfa := os.environ.get("UTTPREP_MFA"):
        (corpus := bench.scratch / "mfa_corpus").mkdir()
        for key, path, words in sample:
            (corpus / f"{key}.wav").symlink_to(path)
            (corpus / f"{key}.lab").write_text(" ".join(words))
        words = sorted(
            {word for each in sample for word in each.words if any(map(str.isalpha, word))}
        )
        lexicon = bench.scratch / "mfa.dict"
        lexicon.write_text("".join(f"{w}\t{' '.join(filter(str.isalpha, w))}\n" for w in words))
        environment = {
            "MFA_ROOT_DIR": str(bench.scratch / "mfa_root"),
            "PATH": f"{Path(mfa).parent}:{os.environ['PATH']}",
        }
        argv = [
            mfa,
            "train",
            "-j",
            1,
            "--single_speaker",
            corpus,
            lexicon,
            bench.scratch / "mfa.zip",
        ]
        peer = bench.measure_command(argv, env=environment, repeats=1).cpu
    print_result("20 minutes, against mfa train", cost, peer, 20)


def measure_librispeech(bench, parts):
    utterances = corpora.list_librispeech(bench.data)
    reference = corpora.read_word_times(bench.data / "speech/librispeech_words.ctm")
    preamble, spoken = utterances[-4:], utterances[:-5]
    chapter = corpora.join_utterances(
        spoken, reference, bench.scratch / "chapter.wav", preamble, utterances[-5].words
    )
    if "mismatches" in parts:
        measure_mismatches(bench, "LibriSpeech", utterances, 6)
        measure_small_corpora(bench, "LibriSpeech", utterances, 3)
    models = {"corpus model": ([], None)} if "librispeech" in parts else {}
    if bench.peer_python and "ctc" in parts:
        models["CTC model"] = ["--acoustic-model", CTC_MODEL], bench.peer_python
    for label, (options, python) in models.items():
        source = write_corpus(bench, "librispeech", utterances)
        aligned, cost = run_stage(bench, "align_text", source, *options, python=python)
        times = corpora.read_word_times(aligned / "ctm")
        errors = np.concatenate([np.array(times[key]) - reference[key] for key in reference])
        note = (
            f"median boundary error {np.median(np.abs(errors)) * 1000:.0f} ms, "
            f"{len(corpora.read_rows(aligned / 'flags.alignment'))} flagged"
        )
        print_result(f"librispeech, {label}", cost, note=note)
        measure_long_recordings(
            bench,
            f"librispeech joined, {label}".replace(" ", "_"),
            [chapter],
            *options,
            python=python,
        )
    if "pauses" in parts:
        (joined := bench.scratch / "joined").mkdir()
        recording = corpora.join_utterances(utterances, reference, joined / "all.wav")
        out = bench.scratch / "out"
        argv = [
            *UTTPREP,
            "run",
            "--src",
            joined,
            "--lang",
            "und",
            "--segment",
            "true",
            "--out",
            out,
        ]
        subprocess.run(argv, check=True, capture_output=True)
        source = write_corpus(bench, "no_vad", [recording.utterance], has_text=False)
        for label, directory in [
            ("run --segment true", out / "segmented"),
            ("segment_data without vad.scp", run_stage(bench, "segment_data", source)[0]),
        ]:
            count, longest = corpora.count_cut_words(directory, recording.word_times)
            print(f"{label}: {count} of {len(recording.word_times)} words cut; {longest:.2f} s")


def run(bench):
    names = "librispeech ctc pauses mismatches speed peers chapters scaling clips mboshi hindi"
    parts = set(os.environ.get("UTTPREP_ALIGNMENT_PARTS", names).split())
    measure_librispeech(bench, parts)
    if parts & {"mismatches", "speed", "peers", "chapters", "scaling", "clips"}:
        opus = corpora.list_iban(bench.data)
        iban = corpora.convert_to_wav(opus, bench.scratch / "wav")
        aligned, hour_cost = run_stage(bench, "align_text", write_corpus(bench, "clean", iban))
        model, word_times = aligned / "acoustic_model.npz", corpora.read_word_times(aligned / "ctm")
        print_result("Iban WAV, training", hour_cost, note=format_speed(iban, hour_cost))
    if "speed" in parts:
        saved = ["--acoustic-model", model]
        for label, utterances, options in [
            ("WAV, saved model", iban, saved),
            ("WAV, training, --nj 2", iban, ["--nj", 2]),
            ("Opus, training", opus, []),
            ("Opus, saved model", opus, saved),
        ]:
            _, cost = run_stage(
                bench, "align_text", write_corpus(bench, "speed", utterances), *options
            )
            print_result(
                f"Iban {label}", cost, note=f"{hour_cost.wall / cost.wall:.1f} times the wall speed"
            )
    if "peers" in parts:
        measure_peers(bench, iban, hour_cost)
    if "mismatches" in parts:
        measure_mismatches(bench, "Iban", iban, 2)
    if "chapters" in parts:
        measure_long_recordings(
            bench, "Iban_chapters", join_into_chapters(bench, "iban", iban, word_times)
        )
    if "scaling" in parts:
        measure_scaling(bench, iban, word_times, model)
    if "clips" in parts:
        repeated = [each._replace(key=f"{n}{each.key}") for n in range(3) for each in iban]
        measure_clips(bench, repeated, {each.key: word_times[each.key[1:]] for each in repeated})
    if "hindi" in parts and (directory := os.environ.get("UTTPREP_HINDI")):
        hindi = corpora.list_hindi(Path(directory).resolve())
        measure_mismatches(bench, "Hindi", hindi, 2)
        measure_small_corpora(bench, "Hindi", hindi, 3)
    if "mboshi" in parts and (directory := os.environ.get("UTTPREP_MBOSHI")):
        mboshi = corpora.list_mboshi(Path(directory).resolve(), half=1)
        measure_mismatches(bench, "Mboshi", mboshi, 2)
        measure_small_corpora(bench, "Mboshi", mboshi, 3)
        aligned, _ = run_stage(bench, "align_text", write_corpus(bench, "clean", mboshi))
        chapters = join_into_chapters(
            bench, "mboshi", mboshi, corpora.read_word_times(aligned / "ctm")
        )
        measure_long_recordings(bench, "Mboshi_chapters", chapters)


if __name__ == "__main__":
    run_benchmarks(run)
