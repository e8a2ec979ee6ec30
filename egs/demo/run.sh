#!/usr/bin/env bash
# The built-in synthetic corpus, in English and French.
#
# Example: egs/demo/run.sh --out out
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" \
  --src "$here/../../local/demo_corpus/transcripts.tsv" "$@"
