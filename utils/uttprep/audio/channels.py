"""The limits on audio, and the --channel option of every stage. This loads no numpy."""

from typing import Annotated, Literal

from uttprep.options import Syntax

type Channel = int | Literal["mix", "all"]

MAX_CHANNELS = 1024
SAMPLE_RATES = range(1_000, 768_001)


def parse_channel(text: str) -> Channel:
    if text.lower() == "mix":
        return "mix"
    if text.lower() == "all":
        return "all"
    if not text.isdecimal():
        raise ValueError(f"expected a channel index from 0, mix or all, not {text!r}")
    return int(text)


type ChannelOption = Annotated[
    Channel | None,
    "for utterances with no channel in utt2channel: one channel (the first is 0), the mono mix, "
    "or all channels. By default, audio is written as the mix",
    Syntax("N|mix|all", parse_channel),
]
