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

jobs:
  test:
    runs-on: ubuntu-latest
    # The suites install Debian's packages, among them the kernel that they boot.
    container: rust:1-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - run: rustup target add aarch64-apple-darwin x86_64-pc-windows-msvc
      - run: .ci/run

  regression:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      # Narrow margins hold only on the machine that wrote the baseline, so write one here.
      - if: github.event_name == 'pull_request'
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: target/base
      - if: github.event_name == 'pull_request'
        name: Save the ratios of the base commit
        working-directory: target/base
        run: cargo run --locked --release -- bench --save "$GITHUB_WORKSPACE/benches/baseline.json"
      - run: .ci/run regression
