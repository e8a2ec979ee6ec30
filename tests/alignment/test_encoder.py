import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from helpers import load_table, run_uttprep
from synthetic_speech import synthesize_sentence, write_speech_directory
from uttprep import DataError, align_text
from uttprep.alignment.encoder import DEFAULT_ENCODER, WEIGHTS_FILENAME, Encoder, locate_weights
from uttprep.alignment.model import SEED_PATH, CorpusModel

SPEECH = synthesize_sentence(0)


@pytest.fixture
def source(tmp_path):
    return write_speech_directory(tmp_path / "src", {"a": SPEECH})


@pytest.fixture
def offline(tmp_path):
    return {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}


def test_seed_model_is_under_1_megabyte():
    assert SEED_PATH.stat().st_size < 1_000_000


def test_failed_download_names_the_encoder_option(source, offline, tmp_path):
    result = run_uttprep("align_text", source, tmp_path / "dst", env=offline, status=1)
    assert DEFAULT_ENCODER in result.stderr and "--encoder DIR" in result.stderr


def test_encoder_directory_gives_the_same_output_offline(source, offline, tmp_path):
    directory = locate_weights(DEFAULT_ENCODER).parent
    run_uttprep("align_text", "--encoder", directory, source, tmp_path / "offline", env=offline)
    align_text(source, tmp_path / "online")
    for name in "ctm", "acoustic_model.npz":
        assert len({(tmp_path / each / name).read_bytes() for each in ("offline", "online")}) == 1


def test_another_encoder_is_recorded_and_checked_by_its_digest(source, tmp_path):
    weights = load_file(locate_weights(DEFAULT_ENCODER))
    weights = {name: each for name, each in weights.items() if ".encoder." in name}
    (directory := tmp_path / "encoder").mkdir()
    two_layers = {k: v for k, v in weights.items() if ".2." not in k and ".3." not in k}
    save_file(two_layers, directory / WEIGHTS_FILENAME)
    align_text(source, tmp_path / "dst", encoder=directory)
    model_path = tmp_path / "dst/acoustic_model.npz"
    names = [each.name for each in CorpusModel.read_file(model_path).spec.encoders]
    assert names == [DEFAULT_ENCODER, str(directory)]
    align_text(source, tmp_path / "again", acoustic_model=model_path)
    assert load_table(tmp_path / "again/utt2mismatch") == load_table(tmp_path / "dst/utt2mismatch")
    save_file(weights, directory / WEIGHTS_FILENAME)
    with pytest.raises(DataError, match="SHA-256"):
        align_text(source, tmp_path / "changed", acoustic_model=model_path)


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs", "other tensors"])
def test_invalid_encoder_directory_is_named(source, tmp_path, content):
    if isinstance(content, bytes):
        (tmp_path / WEIGHTS_FILENAME).write_bytes(content)
    elif content:
        save_file({"encoder.weight": np.ones(3)}, tmp_path / WEIGHTS_FILENAME)
    with pytest.raises(DataError, match=r"model\.safetensors is not a Whisper model"):
        align_text(source, tmp_path / "dst", encoder=tmp_path)


def test_middle_layer_equals_that_of_transformers():
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    samples = SPEECH.samples[: 2 * 16_000].astype(np.float32)
    samples *= 0.5 / np.abs(samples).max()
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    reference = transformers.WhisperModel.from_pretrained(DEFAULT_ENCODER).encoder
    reference.config.max_source_positions = 100
    positions = reference.embed_positions.weight[:100]
    reference.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    with torch.inference_mode():
        output = reference(mel.input_features[..., :200], output_hidden_states=True)
    expected = output.hidden_states[2][0].numpy()
    actual = Encoder(locate_weights(DEFAULT_ENCODER)).encode_samples(samples, slice(0, 32_000))
    assert (
        np.median([np.corrcoef(a[:384], b)[0, 1] for a, b in zip(actual, expected, strict=True)])
        > 0.99
    )
