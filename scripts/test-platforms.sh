#!/usr/bin/env bash
# Runs the tests for other targets on x86-64 Debian, and installs what that needs.
# Usage: scripts/test-platforms.sh [--quick] [arm] [wasm] [windows]    Without names, all three.
# --quick builds without optimisation, and runs tests/platforms.rs and one short property test.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh
quick=
[ "${1:-}" != --quick ] || { quick=1; shift; }
[ $# -gt 0 ] || set -- arm wasm windows
folder=${CARGO_TARGET_DIR:-$PWD/target}/platforms
export CARGO_TARGET_DIR=$folder RUSTFLAGS="--cfg light_tests"
light=(--locked --no-default-features --features generate)
[ -z "$quick" ] || light+=(--config profile.dev.opt-level=0)

add_target() {
    [ -d "$(rustc --print target-libdir --target "$1")" ] || rustup target add "$1" && return
    # conda-forge's standard libraries work only with its own compiler.
    micromamba create -y -q -p "$folder/rust-$1" -c conda-forge rust=1.90 "rust-std-$1=1.90"
    PATH=$folder/rust-$1/bin:$PATH
}

arm() {
    install_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    local target=aarch64-unknown-linux-gnu
    add_target $target
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu"
    if [ -n "$quick" ]; then
        cargo test "${light[@]}" --target $target --test platforms
        HAVERSACK_CASES=0.01 cargo test "${light[@]}" --target $target --lib every_instruction_set
    else
        cargo test "${light[@]}" --target $target --lib --test platforms --test hard_sums --no-fail-fast
    fi
}

wasm() {
    command -v node >/dev/null || install_packages nodejs
    local target=wasm32-unknown-unknown version
    add_target $target
    # The runner must be of the same version as the library that the tests are built with.
    version=$(cargo pkgid --locked wasm-bindgen | sed 's/.*@//')
    cargo install --quiet --debug --root "$folder/runner" --config profile.dev.debug=false \
        --bin wasm-bindgen-test-runner "wasm-bindgen-cli@$version"
    export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER=$folder/runner/bin/wasm-bindgen-test-runner
    RUSTFLAGS+=" -C target-feature=+simd128" cargo test "${light[@]}" --target $target --test platforms
    [ -n "$quick" ] || cargo test "${light[@]}" --target $target --test platforms
}

windows() {
    install_packages wine wine64 gcc-mingw-w64-x86-64
    local target=x86_64-pc-windows-gnu
    rustup target add $target
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine WINEPREFIX=$folder/wine WINEDEBUG=-all
    # Rust's standard library draws random numbers from a library that Wine 8 lacks.
    mkdir -p "$folder/dll"
    x86_64-w64-mingw32-gcc -shared -x c -o "$folder/dll/bcryptprimitives.dll" - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *, unsigned long);
int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
    export WINEPATH=$folder/dll
    cargo test --locked --target $target --test platforms --test portable_command --no-fail-fast
}

for platform in "$@"; do
    [[ $platform =~ ^(arm|wasm|windows)$ ]] || { echo "expected arm, wasm or windows" >&2; exit 2; }
    ("$platform")
done
