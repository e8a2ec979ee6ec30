#!/usr/bin/env bash
# Data for fine-tuning Whisper: 16 kHz windows of at most 30 s, and transcripts as written with
# timestamps, as a Hugging Face audiofolder in OUT/huggingface. Further options go to uttprep run.
#
# Example: egs/whisper/run.sh corpus out --lang eng
set -euo pipefail
src=${1:?usage: $0 SRC OUT [options]} out=${2:?usage: $0 SRC OUT [options]}
shift 2
here=$(dirname "$0")

bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" --src "$src" --out "$out" "$@"
# With --sets, each set has its own final directory.
for final in "$out"/final "$out"/*/final; do
  if [[ -d $final ]]; then
    # A test set is not segmented, and keeps plain transcripts for scoring.
    timestamps=$([[ -f $final/utt2source ]] && echo true || echo false)
    "${PYTHON:-python3}" -P -m uttprep export_data --format huggingface --timestamps "$timestamps" \
      "$final" "${final%/*}/huggingface"
  fi
done
