"""Subtitled recordings through each interface: run.sh, one command at a time, and Python."""

import json
import os
import shutil
import sys

import alignment_data as corpora
from bench_retime import build_recording, write_subtitles
from harness import UTTPREP, run_benchmarks

# Prints the CPU seconds of each call, children included. The first has the interpreter's start-up.
PYTHON_CALLS = """
import json, os, sys, uttprep
previous = 0
for command, arguments, options in json.loads(sys.argv[1]):
    getattr(uttprep, command)(*arguments, **options)
    print((total := sum(os.times()[:4])) - previous)
    previous = total
"""
JOIN_OPTIONS = {"min_segment_duration": 20, "max_segment_duration": 30}


def create_corpus(bench, seconds, recording_count):
    """Copies of one recording, so that every other recording is found as a duplicate."""
    shutil.rmtree(directory := bench.scratch / "corpus", ignore_errors=True)
    directory.mkdir()
    word_times = corpora.read_word_times(bench.data / "speech/librispeech_words.ctm")
    audio = directory / "talk0.wav"
    cues = build_recording(corpora.list_librispeech(bench.data), word_times, audio, seconds)
    for index in range(recording_count):
        if index:
            os.link(audio, directory / f"talk{index}.wav")
        write_subtitles(directory / f"talk{index}.srt", cues)
    return directory


def list_calls(source, out, uses_aligner):
    """The recipe's stages, and then the commands that follow it, with paths and options."""
    stages = {
        "prepare_corpus": {},
        "fix_data_dir": {},
        "tokenize_text": {"lang": "eng"},
        "retime_segments": {},
        "compute_vad": {},
        "align_text": {},
        "segment_data": JOIN_OPTIONS,
        "trim_silence": {},
        "filter_data_dir": {},
    }
    if not uses_aligner:
        del stages["retime_segments"], stages["align_text"]
    calls = []
    for command, options in stages.items():
        calls.append((command, [str(source), str(source := out / command)], options))
    others = [
        ("export_data", "lhotse", {"format": "lhotse"}),
        ("export_data", "huggingface", {"format": "huggingface", "timestamps": True}),
    ]
    return calls, [(name, [str(source), str(out / dst)], options) for name, dst, options in others]


def format_options(options):
    return [f"--{name.replace('_', '-')}={str(value).lower()}" for name, value in options.items()]


def compare_interfaces(bench, label, source, uses_aligner):
    out = bench.scratch / "out"
    stages, others = list_calls(source, out, uses_aligner)
    calls = stages + others
    argv = [sys.executable, "-c", PYTHON_CALLS, json.dumps(calls)]
    from_python = list(map(float, bench.measure_command(argv, fresh=[out]).output.split()))
    shutil.rmtree(out)
    alone = [
        bench.measure_command(
            [*UTTPREP, name, *format_options(options), *paths], fresh=paths[1:]
        ).cpu
        for name, paths, options in calls
    ]
    options = JOIN_OPTIONS | {"retime": uses_aligner, "align": uses_aligner, "segment": True}
    recipe = [
        *UTTPREP,
        "run",
        "--src",
        source,
        "--out",
        out,
        "--lang=eng",
        *format_options(options),
    ]
    total = bench.measure_command([*recipe, "--stop-stage=5"], fresh=[out]).cpu
    print(f"{label:<40}{'command':>9}{'Python':>9}{'run.sh':>9}")
    for (name, _, options), first, second in zip(calls, alone, from_python, strict=True):
        print(f"  {name + ' ' + options.get('format', ''):<38}{first:9.2f}{second:9.2f}")
    sums = (sum(costs[: len(stages)]) for costs in (alone, from_python))
    print(f"  {'stages 0 to 5':<38}", *(f"{each:9.2f}" for each in (*sums, total)), sep="")
    print(f"  {'stage 6':<56}{bench.measure_command(recipe, repeats=1).cpu:9.2f}", flush=True)


def run(bench):
    for label, seconds, recording_count, uses_aligner in [
        ("1 minute", 60, 1, False),
        ("4 hours", 600, bench.scale_count(24), False),
        ("1 minute, retimed and aligned", 60, 1, True),
        ("10 minutes, retimed and aligned", 600, 1, True),
    ]:
        compare_interfaces(
            bench, label, create_corpus(bench, seconds, recording_count), uses_aligner
        )


if __name__ == "__main__":
    run_benchmarks(run)
