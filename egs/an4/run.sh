#!/usr/bin/env bash
# CMU's AN4. SRC holds etc/ and wav/.
#
# Example: egs/an4/run.sh --src an4
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
