"""compute_vad beside Silero's fastest runner: what each finds, and at what cost."""

import shutil
import time
from pathlib import Path

import numpy as np
import soundfile
import vad_quality as quality
from bench_trim import RATE, create_corpus, write_tables
from harness import UTTPREP, print_result, run_benchmarks

import uttprep

PEER = Path(__file__).with_name("vad_as_silero.py")
SILERO_OPTIONS = ["--pad-start=0.03", "--pad-end=0.03", "--min-silence=0.1", "--max-extension=0"]


def time_ours(bench, src, *options, repeats=None):
    out = bench.scratch / "out"
    return bench.measure_command(
        [*UTTPREP, "compute_vad", "--nj=1", *options, src, out], fresh=[out], repeats=repeats
    )


def time_peer(bench, src):
    command = [bench.peer_python, PEER, src, bench.scratch / "peer.scp"]
    return float(bench.measure_command(command, repeats=1).output) if bench.peer_python else None


def detect_with_both(bench, clips, *options):
    """Our intervals and the peer's, for clips that are written out as WAV files."""
    directory = bench.scratch / "clips"
    directory.mkdir(exist_ok=True)
    for name, clip in clips.items():
        soundfile.write(directory / f"{name}.wav", *clip)
    src = write_tables(
        directory / "data", wav_scp={name: directory / f"{name}.wav" for name in clips}
    )
    time_ours(bench, src, *options, repeats=1)
    flagged = uttprep.DataDir(bench.scratch / "out").read_table("flags.vad")
    ours = dict(uttprep.VADScpReader(bench.scratch / "out/vad.scp")) | dict.fromkeys(flagged, ())
    if time_peer(bench, src) is None:
        return [ours]
    return [ours, uttprep.VADScpReader(bench.scratch / "peer.scp")]


def print_quality(label, values, form, target):
    ours, *peer = (format(value, form) for value in values)
    print(f"{label:<56}{ours:>8}{''.join(f'   peer{v:>8}' for v in peer)}  ({target})", flush=True)


def measure_quality(bench, read):
    meetings = quality.read_clips(bench.data / "speech/meetings", "*.flac")
    turns = quality.read_speaker_turns(bench.data / "speech/meetings/speech.rttm")
    reference = quality.concatenate_masks(meetings, turns)
    actual = [
        quality.concatenate_masks(meetings, speech) for speech in detect_with_both(bench, meetings)
    ]
    print_quality(
        "F1 on meetings",
        [quality.compute_f1(one, reference) for one in actual],
        ".3f",
        "0.91 or more",
    )

    kept = [
        quality.concatenate_masks(read, speech).mean() for speech in detect_with_both(bench, read)
    ]
    print_quality("librispeech kept", kept, ".1%", "75 to 93%")
    # Each detector is held to what it finds at full volume. Padding is not speech.
    no_smoothing = detect_with_both(bench, read, *SILERO_OPTIONS)
    for name, clips, intervals in [
        ("librispeech", read, no_smoothing),
        ("meetings", meetings, detect_with_both(bench, meetings, *SILERO_OPTIONS)),
    ]:
        if len(masks := [quality.concatenate_masks(clips, each) for each in intervals]) == 2:
            recall = 1 - quality.compute_miss_rate(*masks)
            print_quality(f"Silero's speech also ours, {name}", [recall], ".2%", "99% or more")
    for label, click in ("", 0), (", with a click", 16):
        quiet = {
            name: (quality.attenuate_40_db(x, click), rate) for name, (x, rate) in read.items()
        }
        compute_miss_rate = [
            quality.compute_miss_rate(
                quality.concatenate_masks(read, after), quality.concatenate_masks(read, before)
            )
            for before, after in zip(no_smoothing, detect_with_both(bench, quiet), strict=True)
        ]
        print_quality(f"speech lost at -40 dB{label}", compute_miss_rate, ".2%", "under 2%")

    digits = quality.read_clips(bench.data / "speech/digits", "*.wav")
    missed = [sum(not spans for spans in one.values()) for one in detect_with_both(bench, digits)]
    print_quality(f"digits with no speech found, of {len(digits)}", missed, "d", "none")
    samples, words = quality.make_word_list(digits, pause=1)
    actual = detect_with_both(bench, {"list": (samples, 8000)})
    missed = [quality.count_missed_words(one["list"], words) for one in actual]
    print_quality("the same, read as one list", missed, "d", "none")
    sounds = {
        f"{name}{decibels}": (sound * 10 ** (decibels / 20), RATE)
        for name, sound in quality.make_stationary_noises(10).items()
        for decibels in (-80, -60, -40, -20)
    }
    false_positives = [sum(map(bool, one.values())) for one in detect_with_both(bench, sounds)]
    print_quality(f"steady sounds taken for speech, of {len(sounds)}", false_positives, "d", "none")


def print_parallel_speedup(one, two):
    ratio = one.wall / two.wall
    target = f"target 1.7x on two idle cores{', MISSED' * (ratio < 1.7)}"
    print_result(
        "compute_vad: the same, --nj 2", two, note=f"{ratio:.2f}x the wall speed ({target})"
    )


def time_short_utterances(bench, clips):
    hours, directory = bench.scale_count(4 * 3600), bench.scratch / "corpus"
    src = create_corpus(directory, clips, hours, "wav")
    one, two = time_ours(bench, src), time_ours(bench, src, "--nj=2")
    print_result("compute_vad: 4 h of utterances", one, time_peer(bench, src), 4)
    print_parallel_speedup(one, two)
    print_result(
        "compute_vad: the same, --format kaldi", time_ours(bench, src, "--format=kaldi", repeats=1)
    )
    print_result("compute_vad: the same, --method energy", time_ours(bench, src, "--method=energy"))
    shutil.rmtree(directory)

    halves = [clip[RATE : RATE + RATE // 2] for clip in clips if len(clip) > 2 * RATE]
    for label, target, *shape in [
        ("1 h, MP3 at 48 kHz", 2.2, clips, hours / 4, "mp3", 48000),
        ("20,000 clips of 0.5 s", 3, halves, bench.scale_count(20_000) / 2, "wav"),
    ]:
        src = create_corpus(directory, *shape)
        print_result(
            f"compute_vad: {label}", time_ours(bench, src, repeats=1), time_peer(bench, src), target
        )
        shutil.rmtree(directory)
    if shutil.which("flac"):
        src = create_corpus(directory, clips, hours / 4, "flac", RATE, "flac -cds {} |")
        print_result("compute_vad: 1 h, pipes", time_ours(bench, src, repeats=1))


def time_long_recordings(bench, clips):
    speech, path = np.concatenate(clips), bench.scratch / "long.wav"
    src = write_tables(bench.scratch / "whole", wav_scp={"long": path})

    def record(seconds):
        with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
            for done in range(0, seconds * RATE, len(speech)):
                file.write(speech[: seconds * RATE - done])

    record(bench.scale_count(4 * 3600))
    one, expected = time_ours(bench, src), (bench.scratch / "out/vad.scp").read_bytes()
    print_result("compute_vad: one 4 h recording", one, time_peer(bench, src), 4)
    print_parallel_speedup(one, time_ours(bench, src, "--nj=2"))
    assert (bench.scratch / "out/vad.scp").read_bytes() == expected
    record(seconds := bench.scale_count(10 * 3600))
    print_result("compute_vad: one 10 h recording", time_ours(bench, src, repeats=1))
    step = seconds / (count := bench.scale_count(5000))
    segments = {f"utt{n:04}": f"long {n * step:.2f} {(n + 1) * step:.2f}" for n in range(count)}
    write_tables(src, segments=segments)
    print_result("compute_vad: the same, in 5,000 segments", time_ours(bench, src, repeats=1))


def time_python_api(clips):
    uttprep.detect_speech(clips[0], RATE)
    start_time = time.thread_time()
    for clip in clips:
        uttprep.detect_speech(clip, RATE)
    speed = sum(map(len, clips)) / RATE / (time.thread_time() - start_time)
    print(f"{'detect_speech on arrays':<56}{speed:8,.0f} times real time")


def run(bench):
    read = quality.read_clips(bench.data / "speech/librispeech", "*.flac")
    clips = [samples for samples, _ in read.values()]
    time_python_api(clips)  # This also fetches the model, so that no timed run does.
    measure_quality(bench, read)
    time_short_utterances(bench, clips)
    time_long_recordings(bench, clips)


if __name__ == "__main__":
    run_benchmarks(run)
