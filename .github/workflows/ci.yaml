name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - run: .ci/run

  deny:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2

  # Before a release.
  older-kubernetes:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        kubernetes: ["1.25", "1.30"]
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo test --locked
        env:
          LEFTOVERS_TEST_KUBERNETES: ${{ matrix.kubernetes }}

  upgrade-gate:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - uses: helm/kind-action@v1
      - id: gate
        uses: ./.github/actions/upgrade-gate
        with:
          upgrade: helm install leftovers chart && helm uninstall leftovers --wait
          fail-on: added
      - run: cat "$REPORT"
        env:
          REPORT: ${{ steps.gate.outputs.report }}

  image:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: sudo --preserve-env=HOME env "PATH=$PATH" cargo xtask image-test
