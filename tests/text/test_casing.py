import pytest

from tokenization import tokenize_line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "Instagram'da Ivan Iran Isaac Intel Istanbul",
            "instagram'da ivan iran isaac intel istanbul",
        ),
        (
            "Irak'ta Irmak Isparta Ilgaz Iğdır Işık Ilık",
            "ırak'ta ırmak ısparta ılgaz ığdır ışık ılık",
        ),
        ("Israrla Izgara Irkçı Islak Ihlamur", "ısrarla ızgara ırkçı ıslak ıhlamur"),
        ("IBM IMF'nin INDIANA CIA WIFI OPTIK", "ibm imf'nin indiana cia wifi optik"),
        ("IRAK'IN KAPISI YAPIYORLARDI TOPKAPI MI", "ırak'ın kapısı yapıyorlardı topkapı mı"),
        ("FBI'in TIR'ı 'IBM' L'Italia", "fbi'in tır'ı 'ibm' l'italia"),
    ],
)
def test_turkish_capital_i_is_dotless_only_in_native_words(line, expected):
    assert tokenize_line("tr", line) == expected


def test_vocab_decides_turkish_capital_i():
    vocab = ["fifa", "ıbrak", "irmak"]
    assert tokenize_line("tr", "FIFA Ibrak Irmak", vocab=vocab) == "fifa ıbrak irmak"
