# Builds the binaries, the wheels and the npm package, and attaches them to a draft release. It publishes to no registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The binary and the addon need the glibc of the system that built them, or a later one.
          - { os: ubuntu-22.04, platform: linux-x64, library: liboutvet_node.so }
          - { os: ubuntu-22.04-arm, platform: linux-arm64, library: liboutvet_node.so }
          - { os: macos-15-intel, platform: darwin-x64, library: liboutvet_node.dylib }
          - { os: macos-15, platform: darwin-arm64, library: liboutvet_node.dylib }
          - { os: windows-2025, platform: win32-x64, library: outvet_node.dll, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      BINARY: outvet${{ matrix.suffix }}
      LIBRARY: ${{ matrix.library }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal && rustup default stable

      # One command builds both, so that they share every compiled dependency.
      - name: Build the binary and the addon
        run: cargo build --release --locked -p outvet-cli -p outvet-node

      - name: Try and pack the binary
        run: |
          "target/release/$BINARY" test examples/findings/findings.yaml
          mkdir out
          tar -czf "out/outvet-$PLATFORM.tar.gz" LICENSE -C target/release "$BINARY"

      - name: Try the addon
        run: |
          npm ci --ignore-scripts
          node bindings/node/scripts/addon.mjs "target/release/$LIBRARY"
          npm run compile
          node bindings/node/dist/cli.js test examples/findings/findings.yaml

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          manylinux: 2_28
          args: --release --locked --out wheels --target-dir wheel-target
      - name: Try the wheel
        run: |
          python -m pip install wheels/*.whl
          outvet test examples/findings/findings.yaml
          cp wheels/*.whl out/

      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.platform }}
          path: out/
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.platform }}
          path: bindings/node/addons/
          if-no-files-found: error

  npm:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Before version 11, `npm pack` runs `prepare` in spite of --ignore-scripts.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          merge-multiple: true
          path: bindings/node/addons
      - name: Pack one package with every platform's addon
        run: |
          npm ci --ignore-scripts
          npm run compile
          mkdir out
          npm pack --ignore-scripts --pack-destination out
      - name: Try the package
        working-directory: ${{ runner.temp }}
        run: |
          npm install "$GITHUB_WORKSPACE"/out/*.tgz
          npx --no outvet test "$GITHUB_WORKSPACE/examples/findings/findings.yaml"
      - uses: actions/upload-artifact@v4
        with:
          name: release-npm
          path: out/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [build, npm]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: release-*
          merge-multiple: true
          path: out
      - run: gh release create "$GITHUB_REF_NAME" out/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
