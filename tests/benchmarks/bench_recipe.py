"""The whole recipe beside SPPAS, Silero and ESPnet's trimming in sequence; and start-up."""

import shutil
from itertools import cycle

import bench_trim
import bench_vad
import soundfile
from bench_text import SPPAS, load_sentences
from bench_trim import RATE, create_corpus, write_tables
from harness import UTTPREP, print_result, run_benchmarks

from uttprep import DataDir


def create_transcribed_corpus(bench, clips, seconds):
    """WAV files, each with a different sentence."""
    shutil.rmtree(bench.scratch / "corpus", ignore_errors=True)
    src = create_corpus(bench.scratch / "corpus", clips, seconds, "wav")
    (src / "vad.scp").unlink()
    lines = cycle(load_sentences(bench, "eng"))
    return write_tables(src, text=dict(zip(DataDir(src).utterances, lines, strict=False)))


def measure_peers(bench, src):
    """CPU seconds of the three peers, less Silero's imports. They make no flags and no report."""
    if not bench.peer_python:
        return None
    resources, out = bench.data / "sppas", bench.scratch / "peer_output"
    sppas = [SPPAS, resources, "eng", "plain", src / "text", bench.scratch / "sppas.txt"]
    text = bench.measure_command([bench.peer_python, "-c", *sppas]).cpu
    detect = bench_vad.time_peer(bench, src)
    with_vad = write_tables(bench.scratch / "with_vad", wav_scp=DataDir(src).wav_scp)
    shutil.copyfile(bench.scratch / "peer.scp", with_vad / "vad.scp")
    trim = bench.measure_command(
        [bench.peer_python, bench_trim.PEER, with_vad, out, "wav"], fresh=[out]
    ).cpu
    print(f"peers: SPPAS {text:.2f} s, Silero {detect:.2f} s, ESPnet's method {trim:.2f} s")
    return text + detect + trim


def print_latency(label, cost, max_seconds):
    missed = ", MISSED" * (cost.wall > max_seconds)
    print_result(label, cost, note=f"{cost.wall:.2f} s wall (target {max_seconds} s{missed})")


def run(bench):
    out = bench.scratch / "run"
    print_latency("uttprep --help", bench.measure_command([*UTTPREP, "--help"]), 0.15)
    bench.measure_command([*UTTPREP, "demo", out], repeats=1)  # Fetches the model, if need be.
    print_latency("uttprep demo", bench.measure_command([*UTTPREP, "demo", out], fresh=[out]), 5)

    paths = sorted((bench.data / "speech/librispeech").rglob("*.flac"))
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    src = create_transcribed_corpus(bench, clips, bench.scale_count(4 * 3600))
    recipe = [*UTTPREP, "run", "--src", src, "--lang", "eng", "--out", out]
    # The machine's speed drifts, so the repeats alternate between uttprep and its peers.
    once, vocab = bench._replace(repeats=1), bench.data / "sppas/eng.vocab"
    for _ in range(bench.repeats):
        default = once.measure_command([*recipe, "--vocab", vocab], fresh=[out])
        peer_cpu = measure_peers(once, src)
        serial = once.measure_command([*recipe, "--vocab", vocab, "--nj=1"], fresh=[out])
        for label, cost in ("run: 4 h of WAV", default), ("  with --nj 1", serial):
            print_result(label, cost, peer_cpu, 3, f"{cost.wall:.1f} s wall")

    seconds = [clip[RATE : 2 * RATE] for clip in clips if len(clip) > 2 * RATE]
    create_transcribed_corpus(bench, seconds, bench.scale_count(10_000))
    print_result("run: 10,000 clips of 1 s", bench.measure_command(recipe, fresh=[out], repeats=1))
    print_latency("run: the same again, with nothing to do", bench.measure_command(recipe), 2)


if __name__ == "__main__":
    run_benchmarks(run)
