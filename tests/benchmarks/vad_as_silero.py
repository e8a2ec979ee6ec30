"""The peer of bench_vad.py: silero-vad's sequence runner, at its defaults, on a wav.scp.

Usage: vad_as_silero.py SRC VAD_SCP
It prints the CPU seconds of the work alone, without its imports, which include torch.
"""

import sys
import time
from pathlib import Path

import onnxruntime  # noqa: F401  (or the runner would import it on the clock)
import soundfile
from silero_vad import get_speech_timestamps_sequence, load_silero_vad


def detect(src, output):
    model = load_silero_vad(sequence=True)
    with open(output, "w") as scp:
        for line in (src / "wav.scp").read_text().splitlines():
            utt, path = line.split(maxsplit=1)
            samples, rate = soundfile.read(path, dtype="float32")
            if rate == 8000:  # This runner's model is for 16 kHz alone.
                import soxr

                samples, rate = soxr.resample(samples, rate, 16000), 16000
            found = get_speech_timestamps_sequence(samples, model, sampling_rate=rate)
            print(utt, *(f"{t['start'] / rate:.4f}:{t['end'] / rate:.4f}" for t in found), file=scp)


if __name__ == "__main__":
    began = time.process_time()
    detect(Path(sys.argv[1]), sys.argv[2])
    print(time.process_time() - began)
