#!/usr/bin/env bash
# A compiler launcher for a build with other options: reuse-object.sh BUILD COMPILER ... -o OBJECT -c SOURCE
# Takes the object from the finished BUILD, unless its source asks what the build has.
set -euo pipefail
build=$1
shift
object=${*: -3:1} source=${*: -1}
if [[ -f $build/$object ]] && ! grep -q BALLAST_HAS_ "$source"; then
    exec cp "$build/$object" "$object"
fi
exec "$@"
