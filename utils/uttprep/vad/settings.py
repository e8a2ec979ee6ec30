"""The detector's options and their defaults."""

from typing import Annotated, Literal

from uttprep.options import File, Options, Seconds, Syntax, create_number_parser

_parse_probability = create_number_parser(float, lambda p: 0 < p < 1, "a number between 0 and 1")

type DetectorMethod = Annotated[
    Literal["silero", "energy"],
    "Silero's network, or Kaldi's energy threshold, which needs no model",
]
type DetectorModel = Annotated[
    File | None,
    "the silero-vad 6.3 wheel, or its silero_vad_16k_sequence.onnx; without this, pip fetches the "
    "wheel on first use",
]


class DetectorSettings(Options):
    method: DetectorMethod = "silero"
    threshold: Annotated[
        float, "silero: the probability that counts as speech", Syntax("P", _parse_probability)
    ] = 0.4
    energy_threshold: Annotated[float, "energy: Kaldi's --vad-energy-threshold", Syntax("E")] = 5.0
    max_extension: Annotated[
        Seconds,
        "silero: how far from detected speech to keep audio that is about as loud; "
        "0 gives the network's own decision",
    ] = 2.0
    min_speech: Annotated[Seconds, "minimum duration of an isolated interval"] = 0.06
    min_silence: Annotated[Seconds, "minimum duration of a pause to cut"] = 0.6
    pad_start: Annotated[Seconds, "audio to keep before each speech interval"] = 0.15
    pad_end: Annotated[Seconds, "audio to keep after each speech interval"] = 0.15


DEFAULTS = DetectorSettings()
