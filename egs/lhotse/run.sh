#!/usr/bin/env bash
# A corpus in, Lhotse's manifests out, in OUT/manifests. Further options go to uttprep run.
#
# Example: egs/lhotse/run.sh corpus out --lang eng
set -euo pipefail
src=${1:?usage: $0 SRC OUT [options]} out=${2:?usage: $0 SRC OUT [options]}
shift 2

uttprep run --src "$src" --out "$out" --fs 16000 "$@"
uttprep export_data --format lhotse "$out/final" "$out/manifests"
