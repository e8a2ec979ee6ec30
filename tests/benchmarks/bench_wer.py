"""Word error rates on LibriSpeech before and after trimming, for two recognisers.

Needs `pip install torch transformers jiwer`, and downloads both models from Hugging Face.
Example: python tests/benchmarks/bench_wer.py --cache /tmp/wer pad_start=0.1,pad_end=0.1
"""

import argparse
import hashlib
import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

import uttprep

RECOGNISERS = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")
RATE = 16_000
RESAMPLES = 10_000


def read_corpus(directory):
    """The samples and the transcript of each utterance."""
    for listing in sorted(directory.rglob("*.trans.txt")):
        for line in listing.read_text().splitlines():
            utt, text = line.split(maxsplit=1)
            if (path := listing.with_name(f"{utt}.flac")).exists():
                yield soundfile.read(path, dtype="float32")[0], text


@cache
def load_recogniser(name):
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    processor = transformers.AutoProcessor.from_pretrained(name)
    is_whisper = "whisper" in name
    model_class = (
        transformers.AutoModelForSpeechSeq2Seq if is_whisper else transformers.AutoModelForCTC
    )
    model = model_class.from_pretrained(name)

    @torch.inference_mode()
    def recognise_speech(samples):
        inputs = processor(samples, sampling_rate=RATE, return_tensors="pt")
        if not is_whisper:
            return processor.batch_decode(model(**inputs).logits.argmax(-1))[0]
        tokens = model.generate(**inputs, language="en", task="transcribe", max_new_tokens=160)
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    return recognise_speech


def get_hypothesis(name, samples, directory):
    """Cached by audio content, so a second run recognises only the clips that changed."""
    path = directory / hashlib.sha256(name.encode() + samples.tobytes()).hexdigest()
    if not path.exists():
        path.write_text(load_recogniser(name)(samples))
    return path.read_text()


def split_words(text):
    return re.findall(r"\w+(?:'\w+)*", text.lower())


def count_word_errors(name, clips, texts, directory):
    import jiwer

    errors = []
    for samples, text in zip(clips, texts, strict=True):
        hypothesis = split_words(get_hypothesis(name, samples, directory))
        alignment = jiwer.process_words(" ".join(split_words(text)), " ".join(hypothesis))
        errors.append(alignment.substitutions + alignment.deletions + alignment.insertions)
    return np.array(errors)


def bootstrap_interval(extra_errors, lengths):
    """The 95% bootstrap interval of a change in WER, resampling utterances."""
    indices = np.random.default_rng(0).integers(len(lengths), size=(RESAMPLES, len(lengths)))
    return np.percentile(100 * extra_errors[indices].sum(1) / lengths[indices].sum(1), [2.5, 97.5])


def compare_error_rates(corpus, options, directory):
    untrimmed, texts = zip(*corpus, strict=True)
    lengths = np.array([len(split_words(text)) for text in texts])
    trimmed = [uttprep.trim(x, RATE, uttprep.detect_speech(x, RATE, **options)) for x in untrimmed]
    removed_ratio = 1 - sum(map(len, trimmed)) / sum(map(len, untrimmed))
    print(
        f"{options or 'defaults'}: {removed_ratio:.1%} of the audio removed (target 7%)", flush=True
    )
    for name in RECOGNISERS:
        before, after = (
            count_word_errors(name, clips, texts, directory) for clips in (untrimmed, trimmed)
        )
        old, new = (100 * errors.sum() / lengths.sum() for errors in (before, after))
        low, high = bootstrap_interval(after - before, lengths)
        verdict = "" if low <= 0 and new - old < 1 else "  MISSED"
        print(
            f"  {name:<30}WER {old:.2f} to {new:.2f}, change {new - old:+.2f} "
            f"(95%: {low:+.2f} to {high:+.2f}){verdict}",
            flush=True,
        )


def parse_settings(text):
    return {name: float(value) for name, value in (pair.split("=") for pair in text.split(","))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("UTTPREP_TEST_DATA"))
    parser.add_argument("--cache", type=Path, required=True, help="cache directory for hypotheses")
    parser.add_argument(
        "settings", type=parse_settings, nargs="*", help="to try instead of the defaults"
    )
    args = parser.parse_args()
    if not args.data:
        parser.error("give --data, or set UTTPREP_TEST_DATA")
    args.cache.mkdir(parents=True, exist_ok=True)
    corpus = list(read_corpus(args.data / "speech/librispeech"))
    for options in args.settings or [{}]:
        compare_error_rates(corpus, options, args.cache)


if __name__ == "__main__":
    main()
