"""The --channel option, which every stage that reads audio shares. This loads no numpy."""

from argparse import ArgumentParser
from typing import Annotated, Literal

from uttprep.options import Syntax

type Channel = int | Literal["mix"]


def add_channel_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--channel",
        type=parse_channel,
        metavar="N|mix",
        help="use one channel (the first is 0) or the mean of all, except for utterances that "
        "have their own channel in utt2channel",
    )


def parse_channel(text: str) -> Channel:
    if text.lower() == "mix":
        return "mix"
    if not text.isdecimal():
        raise ValueError(f"expected a channel index from 0, or mix, not {text!r}")
    return int(text)


type ChannelOption = Annotated[
    Channel | None,
    "use one channel (the first is 0) or the mean of all, except for utterances that have their "
    "own channel in utt2channel",
    Syntax("N|mix", parse_channel),
]
