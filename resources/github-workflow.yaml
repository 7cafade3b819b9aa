# Copy this to .github/workflows/ci.yaml.
name: CI

on:
  push:
    branches: [ main ]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      # .ci/run expects Debian and root, with which it installs the JDK and Maven.
      image: golang:1.26-bookworm
      # The tests kill servers, whose children would otherwise never be reaped.
      options: --init
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - name: Let Git read a checkout that belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install micromamba, with which the tests fetch RabbitMQ, PostgreSQL, MySQL and SeaweedFS
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
