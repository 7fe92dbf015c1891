# Makes a draft release for a tag such as v1.1.0, with the command and the wheel for each system.
name: release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: write

env:
  GH_TOKEN: ${{ github.token }}
  GH_REPO: ${{ github.repository }}

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "CHANGELOG.md lists the changes."

  build:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs a glibc as new as the one that it was built on.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build the command
        uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: toolcell
          target: ${{ matrix.target }}
          locked: true
          include: LICENSE,README.md
          checksum: sha256
          token: ${{ github.token }}
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --manifest-path host/python/Cargo.toml --out wheels --target-dir target-of-wheel
      - name: Write, build and test a tool with the wheel
        run: |
          python -m pip install wheels/*.whl
          cd "$RUNNER_TEMP"
          toolcell new greeter --lang python
          cd greeter
          toolcell build
          toolcell test
      - run: gh release upload "$GITHUB_REF_NAME" wheels/*.whl
