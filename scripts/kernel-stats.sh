#!/usr/bin/env bash
# Compiles every kernel to RDNA2 machine code, with no card, and prints one JSON object for each.
# Usage: scripts/kernel-stats.sh [--check]    --check fails if a kernel is beyond its bounds.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh
install_packages mesa-vulkan-drivers libvulkan1 python3

dump=$(mktemp)
trap 'rm -f "$dump"' EXIT
tests=(cargo test --locked --quiet --features wgpu-31 --lib)
"${tests[@]}" --no-run
icd=$(mesa_icd radeon)
VK_ICD_FILENAMES=$icd VK_DRIVER_FILES=$icd RADV_FORCE_FAMILY=navi21 RADV_DEBUG=shaders,shaderstats,nocache \
    "${tests[@]}" -- --ignored --nocapture compile_for_rdna2 >"$dump" 2>&1 || { tail -n 20 "$dump" >&2; exit 1; }
python3 scripts/kernel_stats.py "$@" <"$dump"
