"""align_text and segment_data: faults found, long recordings, word times, speed and memory.

Optional environment: UTTPREP_MBOSHI is full_corpus_newsplit/train of the Mboshi corpus, UTTPREP_MFA
the `mfa` executable, and UTTPREP_ALIGNMENT_PARTS a subset of the names in `run`. The CTC rows need
--peer-python with uttprep[ctc] installed too.
"""

import os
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
            kind = kinds.get(key, "untouched")
            totals[kind] += 1
            found[kind] += score > threshold
            flagged[kind] += key in flags
    print_result(f"{name}: train and align", cost, note=format_speed(utterances, cost))
    for label, counts in ("found at 5% false flags", found), ("flagged by default", flagged):
        print(f"  {label}:", *(f"{kind} {counts[kind]}/{totals[kind]}" for kind in sorted(totals)))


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
            20,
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
    names = "librispeech ctc pauses mismatches speed peers chapters scaling mboshi"
    parts = set(os.environ.get("UTTPREP_ALIGNMENT_PARTS", names).split())
    measure_librispeech(bench, parts)
    if parts & {"mismatches", "speed", "peers", "chapters", "scaling"}:
        opus = corpora.list_iban(bench.data)
        iban = corpora.convert_to_wav(opus, bench.scratch / "wav")
        aligned, hour_cost = run_stage(bench, "align_text", write_corpus(bench, "clean", iban))
        model, word_times = aligned / "acoustic_model.npz", corpora.read_word_times(aligned / "ctm")
        print_result("Iban WAV, training", hour_cost, note=format_speed(iban, hour_cost))
    if "speed" in parts:
        saved = ["--acoustic-model", model]
        for label, utterances, options in [
            ("WAV, saved model", iban, saved),
            ("Opus, training", opus, []),
            ("Opus, saved model", opus, saved),
        ]:
            _, cost = run_stage(
                bench, "align_text", write_corpus(bench, "speed", utterances), *options
            )
            print_result(f"Iban {label}", cost, note=format_speed(iban, cost))
    if "peers" in parts:
        measure_peers(bench, iban, hour_cost)
    if "mismatches" in parts:
        measure_mismatches(bench, "Iban", iban, 6)
    if "chapters" in parts:
        measure_long_recordings(
            bench, "Iban_chapters", join_into_chapters(bench, "iban", iban, word_times)
        )
    if "scaling" in parts:
        measure_scaling(bench, iban, word_times, model)
    if "mboshi" in parts and (directory := os.environ.get("UTTPREP_MBOSHI")):
        mboshi = corpora.list_mboshi(Path(directory).resolve())
        measure_mismatches(bench, "Mboshi", mboshi, 2)
        aligned, _ = run_stage(bench, "align_text", write_corpus(bench, "clean", mboshi))
        chapters = join_into_chapters(
            bench, "mboshi", mboshi, corpora.read_word_times(aligned / "ctm")
        )
        measure_long_recordings(bench, "Mboshi_chapters", chapters)


if __name__ == "__main__":
    run_benchmarks(run)
