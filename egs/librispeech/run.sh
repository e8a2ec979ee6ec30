#!/usr/bin/env bash
# LibriSpeech. SRC is one subset, or a directory of several; --sets keeps them apart.
#
# Example: egs/librispeech/run.sh --src LibriSpeech --sets "train-clean-100 dev-clean test-clean"
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
