"""The peer: ctc-segmentation's confidence for each utterance of a data directory."""

import sys
from pathlib import Path

import ctc_segmentation
import numpy as np
import soundfile
import torch
from transformers import AutoModelForCTC, AutoProcessor

name, directory = sys.argv[1], Path(sys.argv[2])
torch.set_num_threads(1)
processor, model = AutoProcessor.from_pretrained(name), AutoModelForCTC.from_pretrained(name)
labels = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
paths = dict(map(str.split, (directory / "wav.scp").read_text().splitlines()))
for key, *words in map(str.split, (directory / "text").read_text().splitlines()):
    samples, rate = soundfile.read(paths[key], dtype="float32")
    with torch.inference_mode():
        logits = model(**processor(samples, sampling_rate=rate, return_tensors="pt")).logits[0]
    config = ctc_segmentation.CtcSegmentationParameters(char_list=labels, index_duration=0.02)
    tokens = np.array(processor.tokenizer(" ".join(words).upper()).input_ids)
    matrix, starts = ctc_segmentation.prepare_token_list(config, [tokens])
    timings, scores, _ = ctc_segmentation.ctc_segmentation(
        config, logits.log_softmax(-1).numpy(), matrix
    )
    segments = ctc_segmentation.determine_utterance_segments(config, starts, scores, timings, [key])
    print(key, *segments[0])
