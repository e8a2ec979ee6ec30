import pytest

from uttprep.inspection.lookup import suggest_ids

IDS = [f"spk{number // 50:03}-clip_{number * 7:06}" for number in range(5000)]


@pytest.mark.parametrize("ids", [IDS, IDS[2400:2600]], ids=["many", "few"])
@pytest.mark.parametrize(
    "query",
    [
        "spk050-clip_01750",
        "spk050_clip_017500",
        "psk050-clip_017500",
        "SPK050-CLIP_017500",
        "spk050-clip_017500.wav",
        "audio/spk050-clip_017500.flac",
        "clip_017500",
        "17500",
        "spkk050-clp_017500",
    ],
)
def test_intended_id_is_suggested_first(query, ids):
    assert suggest_ids(query, ids)[0] == "spk050-clip_017500"


def test_dissimilar_query_has_no_suggestion():
    assert suggest_ids("zzz", IDS) == []
