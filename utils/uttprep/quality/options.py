"""The options of filter_data_dir."""

from collections.abc import Sequence
from typing import Annotated

from uttprep.options import File, JobOptions, Seconds, Syntax
from uttprep.quality.flags import FLAGS, parse_flag_names

type Rate = Annotated[float | None, Syntax("RATE")]


class FilterOptions(JobOptions):
    min_duration: Annotated[Seconds | None, "drop shorter utterances"] = None
    max_duration: Annotated[Seconds | None, "drop longer utterances"] = None
    min_speaking_rate: Annotated[
        Rate, "drop utterances with fewer letters per second; read speech has about 12"
    ] = None
    max_speaking_rate: Annotated[
        Rate, "drop utterances with more letters per second; read speech has about 12"
    ] = None
    max_mismatch: Annotated[
        float | None, "drop utterances with a higher score in utt2mismatch", Syntax("SCORE")
    ] = None
    drop_empty_text: Annotated[bool, "drop utterances with no words"] = False
    drop_flags: Annotated[
        Sequence[str] | None,
        f"drop utterances with one of these flags: {', '.join(FLAGS)}; or `any`",
        Syntax("FLAG,...", parse_flag_names, ","),
    ] = None
    drop_list: Annotated[
        File | None,
        "drop the ids in this file, one per line, such as the drop.txt that the report saves",
    ] = None

    @property
    def requires_fingerprints(self) -> bool:
        return "duplicate_audio" in (self.drop_flags or ())

    def check_conflicts(self) -> None:
        self.check_range("duration")
        self.check_range("speaking_rate")
