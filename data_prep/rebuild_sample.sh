#!/usr/bin/env bash
# Renders the embedded sample again. Usage: data_prep/rebuild_sample.sh FACEXMODEL
set -euo pipefail
here="$(dirname "$0")"
sample="$here/../keras_gaze/sample"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

python "$here/render_faces.py" "$1" "$scratch" \
    --people 40 --pictures 12 --seed 1 --px-per-mm 1.0 1.2 --blinks 0
rm "$scratch"/render.json "$scratch"/*/rows.csv
rm -rf "$sample"/r1-*
cp -r "$scratch"/* "$sample"
