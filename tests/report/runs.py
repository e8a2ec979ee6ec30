"""A small corpus of tones with its own vad.scp, so that a whole run needs no speech detector."""

import base64
import io
import json
import re
import zlib

import numpy as np
import soundfile

from helpers import make_directory, run_uttprep
from uttprep.stage.pipeline import STANDARD_STAGES, read_pipeline, write_pipeline

HTML_TEXT = "<script>window.ran = 1</script> <img src=x onerror=alert(1)> & <b>more</b>"
HTML_ID = "eve-\"><i>&amp;'"
TEXTS = {
    "ann-1": ("eng", "The cat sat on 2 mats."),
    "ann-2": ("eng", "The cat sat on the mat."),
    "ann-3": ("eng", "The cat sat on the mat. " * 10),
    "ann-4": ("eng", "Zig zag zug on the mat."),
    "bob-1": ("fra", "L'été, où es-tu, chérie ?"),
    "bob-2": ("cmn", "今天天气很好。"),
    "bob-3": ("khm", "ខ្ញុំស្រឡាញ់ភាសាខ្មែរ"),
    HTML_ID: ("eng", HTML_TEXT),
}
SPEECH = "0.5:1.5 2.0:2.5"


# Times in the source audio. Trimming moves the last word from 2.1 to 1.1 s.
ALIGNMENT = {
    "ctm": "".join(
        f"ann-2 1 {start} 0.1 {word} {confidence}\n"
        for word, start, confidence in zip(
            ["the", "cat", "sat", "on", "the", "mat"],
            [0.5, 0.7, 0.9, 1.1, 1.3, 2.1],
            [1, 0.9, 0.2, 1, 1, 0.1],
            strict=True,
        )
    ),
    "utt2mismatch": "ann-1 0.2\nann-2 1.75\nbob-1 0.6\n",
    "flags.alignment": "ann-2 transcript_mismatch\n",
}


def make_corpus(directory, texts=TEXTS):
    directory.mkdir(parents=True)
    tables = dict.fromkeys(("text", "utt2lang", "utt2spk", "wav.scp", "vad.scp"), "")
    for number, (utt, (lang, text)) in enumerate(sorted(texts.items())):
        audio = directory.with_name(f"{directory.name}-{number}.wav")
        soundfile.write(audio, 0.3 * np.sin(np.arange(44_800) * 0.1), 16000)
        for name, value in zip(tables, (text, lang, utt[:3], audio, SPEECH), strict=True):
            tables[name] += f"{utt} {value}\n"
    return make_directory(directory, tables)


def run_recipe(src, out, *options):
    run_uttprep("run", "--src", src, "--out", out, "--lang=utt2lang", "--markup=plain", *options)
    return out


def read_payload(out):
    """The data that the report's script receives: one dict per set."""
    encoded = "".join(re.findall(r'data-base64="([^"]*)', (out / "report.html").read_text("utf-8")))
    stream, sets = io.BytesIO(zlib.decompress(base64.b64decode(encoded))), []
    while header_length := int.from_bytes(stream.read(4)):
        header = json.loads(stream.read(header_length))
        columns = {name: [] for name in header["columns"]}
        for block_lengths in zip(*header["columns"].values(), strict=True):
            for values, length in zip(columns.values(), block_lengths, strict=True):
                values.extend(json.loads(stream.read(length)))
        sets.append(header | {"columns": columns})
    return sets


def run_segmentation(directory):
    """`long` is cut in two at its pause, and `cue-1` and `cue-2` are joined."""
    soundfile.write(directory / "r.wav", 0.3 * np.sin(np.arange(8000 * 40) * 0.2), 8000)
    words = {"long": ["first", "part", "second", "half"], "cue-1": ["short"], "cue-2": ["cue"]}
    starts = {"long": [0.5, 7, 16, 23], "cue-1": [0.1], "cue-2": [0.1]}
    files = {
        "wav.scp": f"r {directory}/r.wav\n",
        "segments": "cue-1 r 35 36\ncue-2 r 36 37.5\nlong r 0 30\n",
        "utt2spk": "cue-1 cue\ncue-2 cue\nlong long\n",
        "text": "cue-1 Short\ncue-2 cue.\nlong First part. Second half.\n",
        "vad.scp": "cue-1 0:1\ncue-2 0:1.5\nlong 0.5:13.5 16:29.5\n",
        "ctm": "".join(
            f"{utt} 1 {start} {6.5 if utt == 'long' else 0.8} {word} 1\n"
            for utt in sorted(words)
            for word, start in zip(words[utt], starts[utt], strict=True)
        ),
    }
    out = directory / "out"
    run_uttprep(
        "run",
        "--src",
        make_directory(directory / "src", files),
        "--out",
        out,
        "--lang=eng",
        "--stop-stage=3",
    )
    # These times stand in for align_text, which needs a download.
    run_uttprep("segment_data", out / "vad", out / "segmented")
    run_uttprep("trim_silence", out / "segmented", out / "trimmed")
    run_uttprep("filter_data_dir", out / "trimmed", out / "final")
    write_pipeline(out, read_pipeline(out)._replace(stages=[*STANDARD_STAGES.values()]))
    return out
