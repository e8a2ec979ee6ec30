#!/usr/bin/env bash
# Our vad.scp under ESPnet's own trimming. Run it from an ESPnet recipe's directory.
#
# Reads data/SET; writes data/SET_vad/vad.scp, and trimmed audio in dump/raw/SET.
#
# Example: local/vad_based_trim.sh train
set -euo pipefail
set=${1:?usage: $0 SET}

uttprep compute_vad "data/$set" "data/${set}_vad"

options=(--vad_based_trim "data/${set}_vad/vad.scp")
[[ ! -f data/$set/segments ]] || options+=(--segments "data/$set/segments")
scripts/audio/format_wav_scp.sh --nj 2 "${options[@]}" "data/$set/wav.scp" "dump/raw/$set"
