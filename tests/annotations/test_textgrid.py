import pytest
from praatio.utilities.textgrid_io import getTextgridAsStr

from uttprep.annotations.textgrid import Tier, has_negative_times, read_tiers
from uttprep.errors import DataError

LABELS = ['say "yes"', "see item [2]", "points [3] x"]
TIERS = [
    Tier("IntervalTier", "item [a]", [(n, n + 1, label) for n, label in enumerate(LABELS)]),
    Tier("TextTier", "tones", [(n, n, label) for n, label in enumerate(LABELS)]),
]


@pytest.fixture(params=["long_textgrid", "short_textgrid"])
def textgrid_text(request):
    tiers = [
        {"class": kind, "name": name, "xmin": 0, "xmax": 3}
        | {"entries": [row if kind == "IntervalTier" else row[1:] for row in rows]}
        for kind, name, rows in TIERS
    ]
    return getTextgridAsStr({"xmin": 0, "xmax": 3, "tiers": tiers}, request.param, False)


def test_reads_interval_and_point_tiers(textgrid_text):
    assert read_tiers(textgrid_text) == read_tiers(textgrid_text.replace("\n", "\n\n")) == TIERS
    assert not has_negative_times(textgrid_text)


def test_rejects_truncated_point_tier(textgrid_text):
    with pytest.raises(DataError, match="truncated"):
        read_tiers("\n".join(textgrid_text.splitlines()[:-2]))
