#!/usr/bin/env bash
# In a Kaldi s5 recipe, between data preparation and features. Run it from the s5 directory.
#
# Reads data/train and data/test; writes data/train_trimmed and data/test_trimmed, with MFCCs.
# Options go to uttprep run.
#
# Example: local/trim_and_mfcc.sh --lang eng --vocab data/local/dict/lexicon.txt --nj 8
# shellcheck disable=SC1091,SC2154 # cmd.sh and path.sh are the recipe's
. ./cmd.sh
. ./path.sh
set -euo pipefail

fs=$(sed -n 's/^ *--sample[-_]frequency=\([0-9]*\).*/\1/p' conf/mfcc.conf)
uttprep run --src data --sets "train test" --out data/prep --cmd "$train_cmd" \
  --fs "${fs:-16000}" --drop-flags no_speech,empty_text "$@"

for set in train test; do
  # make_mfcc.sh writes into its directory, so it gets a copy.
  uttprep copy_data_dir --force true "data/prep/$set/final" "data/${set}_trimmed"
  steps/make_mfcc.sh --cmd "$train_cmd" "data/${set}_trimmed"
done
