#!/usr/bin/env bash
# Installs what the tests need (on Debian or Ubuntu), then runs them.
# Usage: scripts/test.sh [rust|python|install]    Without an argument, both kinds of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
part=${1:-both}
[[ $part =~ ^(both|rust|python|install)$ ]] || { echo "expected rust, python or install" >&2; exit 2; }

. scripts/packages.sh

# Lavapipe, the software Vulkan driver, so that the GPU tests run with no card. GNU time
# gives the tests of memory limits their peaks.
install_packages mesa-vulkan-drivers libvulkan1 g++ time

if [[ $part == rust || $part == both ]]; then
    cargo test --locked --features wgpu-31 --no-fail-fast
    cargo test --locked --package haversack-planner
fi

if [ "$part" != rust ]; then
    venv=$PWD/.venv
    [[ $OSTYPE =~ ^(msys|cygwin) ]] && bin=$venv/Scripts || bin=$venv/bin
    if [ ! -d "$bin" ]; then
        # PyTorch's CPU build is a tenth of the size of PyPI's, which brings CUDA.
        if command -v micromamba >/dev/null; then
            micromamba create -y -q -p "$venv" -c conda-forge python=3.11 pip pytorch-cpu
        else
            install_packages python3-venv python3-dev
            "$(command -v python3 || command -v python)" -m venv "$venv"
        fi
    fi
    "$bin/python" -m pip install -q -r python/requirements-dev.txt
    [ "$part" != install ] || exit 0
    rm -rf target/wheels
    # The solver is tested above, so here it is built quickly rather than to be quick.
    "$bin/maturin" build --locked --profile dev --config profile.dev.package.haversack.opt-level=0 \
        --interpreter "$bin/python" --out target/wheels
    "$bin/python" -m pip install -q --force-reinstall --no-deps target/wheels/*.whl
    "$bin/python" -m pytest
fi
