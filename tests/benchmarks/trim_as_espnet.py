"""The peer of bench_trim.py: ESPnet's method of trimming, without the cost of importing ESPnet.

Usage: trim_as_espnet.py SRC DST FORMAT [RATE]
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile


def read_table(path):
    return dict(line.split(maxsplit=1) for line in path.read_text().splitlines())


def trim_directory(src, dst, audio_format, new_rate=None):
    speech = read_table(src / "vad.scp")
    dst.mkdir()
    with open(dst / "wav.scp", "w") as scp, open(dst / "utt2num_samples", "w") as lengths:
        for utt, entry in read_table(src / "wav.scp").items():
            if entry.endswith("|"):
                entry = io.BytesIO(subprocess.check_output(entry[:-1], shell=True))
            samples, rate = soundfile.read(entry)
            if new_rate:
                import resampy

                samples, rate = resampy.resample(samples, rate, new_rate, axis=0), new_rate
            times = [map(float, interval.split(":")) for interval in speech[utt].split()]
            kept = np.concatenate([samples[int(a * rate) : int(b * rate)] for a, b in times])
            soundfile.write(path := dst / f"{utt}.{audio_format}", kept, rate)
            print(utt, path, file=scp)
            print(utt, len(kept), file=lengths)


if __name__ == "__main__":
    trim_directory(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], *map(int, sys.argv[4:]))
