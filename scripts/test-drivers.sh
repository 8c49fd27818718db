#!/usr/bin/env bash
# Runs the GPU tests on lavapipe under the validation layer, and the kernels' tests on SwiftShader,
# which has a compiler of its own. For Debian.
# Usage: scripts/test-drivers.sh [--validation|--swiftshader]    Without an argument, both.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh
install_packages mesa-vulkan-drivers libvulkan1 vulkan-validationlayers
tests=(cargo test --locked --features wgpu-31 --lib --)
log=$(mktemp)
trap 'rm -f "$log"' EXIT

use_driver() { export VK_ICD_FILENAMES=$1 VK_DRIVER_FILES=$1; }

# The layer prints what it finds, and fails nothing.
validated() {
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation \
        VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT \
        "${tests[@]}" "$@" 2>&1 | tee "$log"
}

# Debian ships SwiftShader only inside Chromium's files, which need not be installed.
swiftshader=$PWD/target/swiftshader
swiftshader_icd=$swiftshader/usr/lib/chromium/vk_swiftshader_icd.json
if [ ! -e "$swiftshader_icd" ]; then
    mkdir -p "$swiftshader"
    apt_get update -qq
    (cd "$swiftshader" && flock /var/lib/apt apt-get download -qq chromium-common)
    dpkg -x "$swiftshader"/chromium-common_*.deb "$swiftshader"
fi

if [ "${1:-}" != --swiftshader ]; then
    use_driver "$(mesa_icd lvp)"
    # Its silence means nothing unless it reports a hazard that is there.
    validated --ignored plant_a_hazard >/dev/null
    grep -q SYNC-HAZARD "$log" || { cat "$log"; echo "the validation layer is not at work"; exit 1; }
    # The answers were checked on more cases without the layer, which only has to see each path.
    HAVERSACK_CASES=0.5 validated gpu::
    if grep -E 'VUID-|SYNC-HAZARD|Validation (Error|Warning)' "$log"; then
        echo "the validation layer found the faults above"
        exit 1
    fi
fi

if [ "${1:-}" != --validation ]; then
    use_driver "$swiftshader_icd"
    # `cargo run` would compile the crate again, without the features that the tests add.
    cargo test --locked --quiet --features wgpu-31 --test command --no-run
    "${CARGO_TARGET_DIR:-target}/debug/haversack" devices | grep SwiftShader
    # It is slow, and these cases meet every kernel for plain rows.
    HAVERSACK_CASES=0.1 "${tests[@]}" every_cell_of_a_walked a_sweep_reads_back
    HAVERSACK_CASES=0.25 "${tests[@]}" across_tiny_shards packed_rows_come_back tuning_tests_its_variants
fi
