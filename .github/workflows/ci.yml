name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # Pinned, because each release of clippy has new lints.
  RUSTUP_TOOLCHAIN: 1.95.0
  # The reference data is not in the repository, so the tests that need it are skipped here.
  REFERENCE_DATA: none

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # Both install the system's Open MPI themselves.
        command: [.ci/run, scripts/test.sh --full installs]
    steps:
      - uses: actions/checkout@v4
        with:
          # The compatibility checks unpack the release from the history.
          fetch-depth: 0
      # For Open MPI 5, on which processes are killed.
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: ${{ matrix.command }}
