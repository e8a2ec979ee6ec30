#!/usr/bin/env bash
# A corpus in, Lhotse's manifests out, in OUT/manifests. Further options go to uttprep run.
#
# Example: egs/lhotse/run.sh corpus out --lang eng
set -euo pipefail
src=${1:?usage: $0 SRC OUT [options]} out=${2:?usage: $0 SRC OUT [options]}
shift 2

uttprep run --src "$src" --out "$out" --fs 16000 --drop-flags no_speech,empty_text "$@"
# With --sets, each set has its own final directory.
for final in "$out"/final "$out"/*/final; do
  [[ ! -d $final ]] || uttprep export_data --format lhotse "$final" "${final%/*}/manifests"
done
