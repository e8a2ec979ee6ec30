#!/usr/bin/env bash
# Data for fine-tuning Whisper: transcripts as written, and trimmed 16 kHz audio of at most 30 s, as
# a Hugging Face audiofolder in OUT/huggingface. Further options go to uttprep run.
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
    "${PYTHON:-python3}" -P -m uttprep export_data --format huggingface "$final" "${final%/*}/huggingface"
  fi
done
