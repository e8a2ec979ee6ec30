"""Run an importer in this process, and read what it wrote."""

import io
import tempfile
import wave
from contextlib import contextmanager

from helpers import load_table
from uttprep.cli.main import load_command


def make_wav(seconds=1.0, channels=1, rate=8000):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(b"\1\0" * channels * round(rate * seconds))
    return buffer.getvalue()


WAV = make_wav()


@contextmanager
def save_temporarily(text):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        yield file.name


def run_importer(src, dst, *options, command="prepare_corpus"):
    """Import `src`, check Kaldi's rules on ids, and return each table of `dst` by name."""
    script = load_command(command)
    script(**script.create_parser().parse_arguments([*options, str(src), str(dst)]))
    tables = {path.name: load_table(path) for path in dst.iterdir() if path.is_file()}
    for name, rows in tables.items():
        assert list(rows) == sorted(rows, key=str.encode), name
        assert len(rows) == (dst / name).read_bytes().count(b"\n"), name
    speakers = list(tables["utt2spk"].values())
    assert speakers == sorted(speakers, key=str.encode)
    inverse = {id_: speaker for speaker, ids in tables["spk2utt"].items() for id_ in ids.split()}
    assert inverse == tables["utt2spk"]
    assert tables["utt2spk"].keys() == tables.get("segments", tables["wav.scp"]).keys()
    assert not tables["utt2spk"].keys() & tables["dropped"].keys()
    return tables


def make_textgrid(tiers, form="long"):
    """Tiers are lists of (start, end, label), written as Praat writes them."""
    lines = ["xmin = 0", "xmax = 9", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"']
        lines += ["xmin = 0", "xmax = 9", f"intervals: size = {len(intervals)}"]
        for index, (start, end, label) in enumerate(intervals, 1):
            lines += [f"intervals [{index}]:", f"xmin = {start}", f"xmax = {end}"]
            lines.append('text = "' + label.replace('"', '""') + '"')
    if form == "short":
        values = (line.removeprefix("tiers? ") for line in lines if not line.endswith("]:"))
        lines = [line.split(" = ", 1)[-1] for line in values]
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + " \n".join(lines) + " \n"
