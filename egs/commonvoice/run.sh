#!/usr/bin/env bash
# Common Voice. SRC is the directory of one language, with clips/ and its tables.
#
# Example: egs/commonvoice/run.sh --src cv-corpus/fr --lang fra --nj 8
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
