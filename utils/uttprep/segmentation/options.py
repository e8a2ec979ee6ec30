"""The options that align_text and segment_data share."""

from argparse import ArgumentTypeError

from uttprep.cli.parser import Parser, parse_non_negative

DEFAULT_MAX_SEGMENT_DURATION = 20.0


def add_max_duration_option(parser: Parser) -> None:
    parser.add_argument(
        "--max-segment-duration",
        type=_parse_max_duration,
        default=DEFAULT_MAX_SEGMENT_DURATION,
        metavar="SECONDS",
        help="a longer utterance is cut",
    )


def add_delimiter_option(parser: Parser) -> None:
    parser.add_argument(
        "--delimiter",
        default=" ",
        metavar="TEXT",
        help="written between tokens",
    )


def _parse_max_duration(text: str) -> float:
    if parse_non_negative(text) < 1:
        raise ArgumentTypeError(f"expected 1 second or more, not {text!r}")
    return float(text)
