#!/usr/bin/env bash
# At the end of an ESPnet recipe's local/data.sh. Run it from the recipe's directory.
#
# Reads data/train, data/dev and data/test; writes data/train_trimmed and so on, to name in asr.sh's
# --train_set, --valid_set and --test_sets. Options go to uttprep run.
#
# Example: local/finish_data.sh --lang eng --audio-format flac --nj 8
# shellcheck disable=SC1091,SC2154 # cmd.sh is the recipe's
. ./cmd.sh
set -euo pipefail

uttprep run --src data --sets "train dev test" --out data/prep --cmd "$train_cmd" \
  --fs 16000 --drop-flags no_speech,empty_text "$@"

for set in train dev test; do
  uttprep copy_data_dir --force true "data/prep/$set/final" "data/${set}_trimmed"
done
