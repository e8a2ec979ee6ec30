"""trim_silence beside ESPnet's method, on four hours of speech and at the extremes; map_times."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from harness import UTTPREP, print_result, run_benchmarks

from uttprep.audio.reader import open_audio
from uttprep.audio.sndfile import SequentialFile

PEER = Path(__file__).with_name("trim_as_espnet.py")
RATE = 16000
KEPT_FRACTION = 0.85
FLAC = {"subtype": "PCM_16", "format": "FLAC", "compression_level": 3 / 8}


def create_vad_line(seconds):
    """Keeps 85%, with a pause every 3 s, much as the detector does on read speech."""
    count = max(1, round(seconds / 3))
    step = seconds / count
    return " ".join(f"{(n + 0.1) * step:.4f}:{(n + 0.95) * step:.4f}" for n in range(count))


def write_tables(directory, **tables):
    directory.mkdir(exist_ok=True)
    for name, rows in tables.items():
        (directory / name.replace("_", ".")).write_text(
            "".join(f"{k} {v}\n" for k, v in rows.items())
        )
    return directory


def create_corpus(directory, clips, seconds, suffix, rate=RATE, entry="{}"):
    """The clips, repeated under new names until they last `seconds`."""
    directory.mkdir()
    paths, speech = {}, {}
    while seconds > 0:
        number = len(paths)
        clip, utt = clips[number % len(clips)], f"utt{number:07}"
        path = directory / f"{utt}.{suffix}"
        if number < len(clips):
            soundfile.write(path, soxr.resample(clip, RATE, rate) if rate != RATE else clip, rate)
        else:
            os.link(directory / f"utt{number % len(clips):07}.{suffix}", path)
        paths[utt], speech[utt] = entry.format(path), create_vad_line(len(clip) / RATE)
        seconds -= len(clip) / RATE
    return write_tables(directory / "data", wav_scp=paths, vad_scp=speech)


def compare_with_peer(bench, label, src, audio_format="wav", rate=None, target=None, repeats=None):
    """A `target` of 0 skips the peer. Returns the peer's CPU time."""
    out = bench.scratch / "out"
    options = ["--nj", 1, "--audio-format", audio_format, *(["--fs", rate] if rate else [])]
    command = [*UTTPREP, "trim_silence", *options, src, out]
    cost = bench.measure_command(command, fresh=[out], repeats=repeats)
    peer_cpu = None
    if bench.peer_python and target != 0:
        command = [bench.peer_python, PEER, src, out, audio_format, *([rate] if rate else [])]
        peer_cpu = bench.measure_command(command, fresh=[out], repeats=1 if rate else repeats).cpu
    print_result(label, cost, peer_cpu, target)
    return peer_cpu


def measure_floor(bench, src, audio_format, peer_cpu):
    """The part of the work that no implementation avoids, in this process and its children."""
    entries = [line.split(maxsplit=1)[1] for line in (src / "wav.scp").read_text().splitlines()]
    seconds = 0
    for entry in entries:
        if audio_format == "flac":
            samples = soundfile.read(entry, dtype="int16")[0]
            samples = samples[: round(len(samples) * KEPT_FRACTION)]
            start = time.process_time()
            with SequentialFile(os.open(os.devnull, os.O_WRONLY), "w", RATE, 1, **FLAC) as file:
                file.buffer_write(samples, "int16")
            if entry.endswith(".flac"):
                with open_audio(entry):  # This decodes a short file.
                    pass
            seconds += time.process_time() - start
        else:
            process = subprocess.Popen(entry[:-1].split(), stdout=subprocess.DEVNULL)
            usage = os.wait4(process.pid, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    label = "the FLAC codec" if audio_format == "flac" else "the commands"
    share = f"{seconds / peer_cpu:.0%} of the peer's time" if peer_cpu else ""
    print(f"{f'  {label} alone':<56}{seconds:8.2f} s   {share}", flush=True)


def benchmark_short_utterances(bench, clips):
    half_second_clips = [clip[RATE : RATE + RATE // 2] for clip in clips if len(clip) > 2 * RATE]
    seconds, directory = bench.scale_count(4 * 3600), bench.scratch / "corpus"
    clip_seconds, to_flac = bench.scale_count(20_000) / 2, {"audio_format": "flac", "target": 2}
    cases = [
        ("4 h, wav to wav", (clips, seconds, "wav"), {"target": 6}),
        ("4 h, wav to flac", (clips, seconds, "wav"), to_flac),
        ("4 h, flac to flac", (clips, seconds, "flac"), to_flac),
        ("1 h, 48 kHz to 16 kHz", (clips, seconds / 4, "wav", 48000), {"rate": RATE, "target": 10}),
        ("1 h, MP3 at 48 kHz to 16 kHz", (clips, seconds / 4, "mp3", 48000), {"rate": RATE}),
        ("1 h, pipes", (clips, seconds / 4, "flac", RATE, "flac -cds {} |"), {"target": 2}),
        ("20,000 clips of 0.5 s", (half_second_clips, clip_seconds, "wav"), {"target": 3}),
    ]
    for label, shape, options in cases:
        if "pipes" not in label or shutil.which("flac"):
            src = create_corpus(directory, *shape)
            peer_cpu = compare_with_peer(bench, f"trim_silence: {label}", src, **options)
            if options.get("target") == 2:
                measure_floor(bench, src, options.get("audio_format"), peer_cpu)
            shutil.rmtree(directory)


def benchmark_long_m4a(bench, clips):
    """44.1 kHz stereo, with a cue every 3.6 s that overlaps the next."""
    wav, part = bench.scratch / "part.wav", bench.scratch / "part.aac"
    soundfile.write(wav, np.concatenate(clips)[: 60 * RATE], RATE)
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    subprocess.run([*ffmpeg, "-i", wav, "-ar", "44100", "-ac", "2", part], check=True)
    for hours in 1, 10:
        seconds, path = bench.scale_count(hours * 3600), bench.scratch / "long.m4a"
        with (stream := bench.scratch / "long.aac").open("wb") as file:
            file.writelines([part.read_bytes()] * (seconds // 60 + 2))
        subprocess.run([*ffmpeg, "-i", stream, "-c", "copy", path], check=True)
        segments = {
            f"cue{index:05}": f"long {index * 3.6:.2f} {index * 3.6 + 4:.2f}"
            for index in range(int(seconds / 3.6))
        }
        vad_scp = dict.fromkeys(segments, create_vad_line(4))
        src = write_tables(
            bench.scratch / "m4a", wav_scp={"long": path}, segments=segments, vad_scp=vad_scp
        )
        label = f"trim_silence: a {hours} h m4a in {len(segments):,} cues, to 16 kHz"
        compare_with_peer(bench, label, src, rate=RATE, target=0, repeats=1)


def benchmark_long_recording(bench, clips):
    seconds, path = bench.scale_count(10 * 3600), bench.scratch / "long.wav"
    speech = np.concatenate(clips)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for position in range(0, seconds * RATE, len(speech)):
            file.write(speech[: seconds * RATE - position])
    unsegmented = write_tables(
        bench.scratch / "whole", wav_scp={"long": path}, vad_scp={"long": create_vad_line(seconds)}
    )
    step = seconds / (count := bench.scale_count(5000))
    segments = {f"utt{n:04}": f"long {n * step:.2f} {(n + 1) * step:.2f}" for n in range(count)}
    segmented = write_tables(
        bench.scratch / "cut",
        wav_scp={"long": path},
        segments=segments,
        vad_scp=dict.fromkeys(segments, create_vad_line(step)),
    )
    # ESPnet's method would hold all ten hours in memory, as float64.
    without_peer = {"target": 0, "repeats": 1}
    compare_with_peer(bench, "trim_silence: one 10 h recording", unsegmented, **without_peer)
    compare_with_peer(
        bench, "trim_silence: the same, to flac at 8 kHz", unsegmented, "flac", 8000, **without_peer
    )
    compare_with_peer(bench, "trim_silence: the same, in 5,000 segments", segmented, **without_peer)

    ctm = bench.scratch / "words.ctm"
    ctm.write_text("".join(f"long 1 {n * 0.3:.2f} 0.25 word\n" for n in range(seconds * 3)))
    command = ["map_times", "--to", "trimmed", bench.scratch / "out", ctm, bench.scratch / "new"]
    print_result(
        "map_times: 108,000 words into those segments", bench.measure_command([*UTTPREP, *command])
    )


def run(bench):
    paths = sorted((bench.data / "speech/librispeech").rglob("*.flac"))
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    benchmark_short_utterances(bench, clips)
    benchmark_long_recording(bench, clips)
    if shutil.which("ffmpeg"):
        benchmark_long_m4a(bench, clips)


if __name__ == "__main__":
    run_benchmarks(run)
