# Builds and tests the artefacts. For a tag such as v0.1.0, it attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:bookworm
      # buildah and the tests make namespaces and overlay mounts, which cannot lie on an overlay.
      options: --privileged --tmpfs /tmp:exec
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/install-packages make ca-certificates
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-go@v5
        with:
          go-version-file: examples/go/go.mod
          cache: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -F "STATIONDB_VERSION \"${GITHUB_REF_NAME#v}\"" base/version.h
      - run: make test-dist
      - run: make e2e-emulated
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag dist/*
        env:
          GH_TOKEN: ${{ github.token }}
