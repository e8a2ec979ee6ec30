#!/usr/bin/env bash
# Our vad.scp under ESPnet's own trimming. Run it from an ESPnet recipe's directory.
#
# Reads data/SET; writes data/SET_vad, with vad.scp, and its trimmed audio in dump/raw/SET.
#
# Example: local/vad_based_trim.sh train
set -euo pipefail
set=${1:?usage: $0 SET}
data=data/${set}_vad

# ESPnet trims only mono audio.
uttprep trim_silence --mode none --fs 16000 --audio-format flac "data/$set" "data/${set}_mono"
uttprep compute_vad "data/${set}_mono" "data/${set}_detected"
uttprep filter_data_dir --drop-flags no_speech,empty_text "data/${set}_detected" "$data"

options=(--vad_based_trim "$data/vad.scp")
[[ ! -f $data/segments ]] || options+=(--segments "$data/segments")
scripts/audio/format_wav_scp.sh --nj 2 "${options[@]}" "$data/wav.scp" "dump/raw/$set"
