#!/usr/bin/env bash
# Installs the committed tree in every way that users can, outside the checkout, and solves with
# each. It builds the crate five times, so it is run before a release and not in CI.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target} NODEVICE_SELECT=1
git clone -q "$checkout" "$work/source"
cd "$work"
printf '3 50\n60 10\n100 20\n120 30\n' > small.txt

solves() {
    for backend in cpu gpu; do
        "$1" solve small.txt --algorithm hirschberg --backend $backend --json | grep '^{"value":220,' >/dev/null
    done
    echo "ok: $2"
}

(cd source && cargo package -q --no-verify -p haversack)
mkdir archive && tar -xzf "$CARGO_TARGET_DIR"/package/haversack-*.crate -C archive --strip-components 1
cargo install -q --locked --path archive --root from-archive
solves from-archive/bin/haversack "cargo install from the archive"
cargo install -q --locked --git "file://$work/source" haversack --root from-git
solves from-git/bin/haversack "cargo install from git"

for features in --default-features --no-default-features; do
    rm -rf user && cargo new -q user && cp source/examples/simple.rs user/src/main.rs
    (cd user && cargo add -q haversack --path ../archive $features && cargo run -q --release | grep 'worth 220' >/dev/null)
    echo "ok: a dependent crate with $features"
done

python3 -m venv tools && tools/bin/pip install -q maturin
(cd source && ../tools/bin/maturin build -q --release --out ../dist && ../tools/bin/maturin sdist --out ../dist)
for package in dist/*-abi3-*.whl dist/*.tar.gz "git+file://$work/source"; do
    rm -rf fresh && python3 -m venv fresh && fresh/bin/pip install -q --no-cache-dir "$package"
    fresh/bin/python -c 'import haversack; assert haversack.solve([1, 2], [1, 1], 1).selected == [1]'
    solves fresh/bin/haversack "pip install ${package##*/}"
done
