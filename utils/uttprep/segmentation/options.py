"""The option that align_text and segment_data share."""

from typing import Annotated

from uttprep.options import Syntax, create_number_parser

DEFAULT_MAX_SEGMENT_DURATION = 20.0

type MaxSegmentDuration = Annotated[
    float,
    "a longer utterance is cut",
    Syntax("SECONDS", create_number_parser(float, lambda n: n >= 1, "1 second or more")),
]
