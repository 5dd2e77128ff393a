# A tag such as v0.2.0 makes a draft release. Each step that does any work is a script under .ci/release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  command:
    strategy:
      matrix:
        include:
          # The oldest runners give binaries that need the oldest C library.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: macos-latest, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/release/version "$GITHUB_REF_NAME"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --target ${{ matrix.target }}
      - run: .ci/release/command ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.target }}", path: target/dist}

  functions:
    strategy:
      matrix:
        architecture: [arm64, x86_64]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --target aarch64-unknown-linux-gnu
      - run: pip install cargo-lambda==1.9.2
      - run: .ci/release/functions ${{ matrix.architecture }}
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.architecture }}", path: target/dist}

  publish:
    needs: [command, functions]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: target/dist, merge-multiple: true}
      - run: .ci/release/checksums
      - run: gh release create "$GITHUB_REF_NAME" target/dist/* --draft --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
