#!/usr/bin/env bash
# Writes, under $DIR, actions for act that stand in for GitHub's and keep their files in $STORE.
# Like those, they drop the modes of artifacts and never replace a cache.
# shellcheck disable=SC2016
set -euo pipefail

# stand_in FOLDER SCRIPT
stand_in() {
  mkdir -p "$DIR/$1"
  cat >"$DIR/$1/action.yml" <<END
name: stand-in
description: stand-in
inputs: {name: {}, pattern: {}, path: {}, key: {}, restore-keys: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: \${{ inputs.name || inputs.pattern || inputs.key }}
        PREFIX: \${{ inputs.restore-keys }}
        FOLDER: \${{ inputs.path }}
      run: |
        $2
END
}

restore='last=$(ls -dt "$STORE/caches/$PREFIX"* 2>/dev/null | head -n 1 || true); [ -z "$last" ] || { mkdir -p "$FOLDER"; cp -a "$last/." "$FOLDER"; }'
stand_in upload-artifact 'mkdir -p "$STORE/artifacts"; find "$FOLDER" -type f | grep -q .; cp -rL "$FOLDER" "$STORE/artifacts/$NAME"; find "$STORE/artifacts/$NAME" -type f -exec chmod 644 {} +'
stand_in download-artifact 'shopt -s nullglob; mkdir -p "$FOLDER"; for each in "$STORE"/artifacts/$NAME; do cp -r "$each/." "$FOLDER"; done'
stand_in cache "$restore"
stand_in cache/restore "$restore"
stand_in cache/save 'mkdir -p "$STORE/caches"; mkdir "$STORE/caches/$NAME"; cp -r "$FOLDER/." "$STORE/caches/$NAME"'
