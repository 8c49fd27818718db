# Runs the README's test command on three systems. For a tag, it also builds binaries and wheels.
name: Test

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      # The fixtures are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The GPU tests run on WARP there, for which wgpu needs the SDK's shader compiler. Inductor
      # needs the C++ compiler.
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      # Git's own link.exe would hide the linker.
      - if: runner.os == 'Windows'
        run: rm /usr/bin/link.exe
      - run: scripts/test.sh

  package:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: cargo install --locked --path . --root package
      - uses: PyO3/maturin-action@v1
        with:
          args: --locked --release --out dist
          manylinux: auto
      - uses: actions/upload-artifact@v4
        with:
          name: haversack-${{ runner.os }}-${{ runner.arch }}
          if-no-files-found: error
          path: |
            package/bin/*
            dist/*.whl
