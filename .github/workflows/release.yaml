name: Release

# A run by hand builds and packs everything, and publishes nothing.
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
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, static: true}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, static: true}
          - {platform: darwin-amd64, runner: macos-15-intel, target: x86_64-apple-darwin}
          - {platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin}
          - {platform: windows-amd64, runner: windows-2025, target: x86_64-pc-windows-msvc, static: true, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/kubectl-leftovers${{ matrix.suffix }}
      RUSTFLAGS: ${{ matrix.static && '-C target-feature=+crt-static' || '' }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --release --locked -p kubectl-leftovers --target "$TARGET"
      - name: Try it
        run: |
          "$BINARY" scan --demo
      - name: Check the tag against the binary and the chart
        if: github.ref_type == 'tag'
        run: |
          test "$("$BINARY" --version)" = "kubectl-leftovers ${GITHUB_REF_NAME#v}"
          grep --fixed-strings "appVersion: \"${GITHUB_REF_NAME#v}\"" chart/Chart.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - uses: actions/download-artifact@v4
        with:
          path: target/binaries
      - name: Pack
        run: |
          chmod +x target/binaries/*/*
          cargo xtask release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" target/binaries
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/dist
      - name: Publish
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all --preserve-digests oci-archive:target/dist/leftovers-image.tar \
            "docker://ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
