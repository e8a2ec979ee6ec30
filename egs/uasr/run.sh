#!/usr/bin/env bash
# Untranscribed audio to what ESPnet's uasr1 reads: 16 kHz mono FLAC of under 20 s, with vad.scp, as
# a data directory in OUT/uasr. Further options go to uttprep run.
#
# Example: egs/uasr/run.sh recordings out
set -euo pipefail
src=${1:?usage: $0 SRC OUT [options]} out=${2:?usage: $0 SRC OUT [options]}
shift 2
here=$(dirname "$0")

bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" --src "$src" --out "$out" "$@"
# With --sets, each set has its own final directory.
for final in "$out"/final "$out"/*/final; do
  [[ -d $final ]] || continue
  tables=${final%/*}/uasr_tables
  mkdir -p "$tables"
  for name in wav.scp segments utt2spk spk2utt text; do
    rm -f "$tables/$name"
    [[ ! -f $final/$name ]] || cp "$final/$name" "$tables"
  done
  # Stage 5 of uasr.sh drops every utterance without a word in `text`, which training never reads.
  [[ -f $final/text ]] || awk '{ print $1, "untranscribed" }' "$final/utt2spk" >"$tables/text"
  # ESPnet cuts the converted audio, so the intervals must be those of its samples.
  "${PYTHON:-python3}" -P -m uttprep compute_vad "$tables" "${final%/*}/uasr"
done
