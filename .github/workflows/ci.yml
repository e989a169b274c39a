name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    # The host tests need cgroup v1, and the system tests Debian's packages. GitHub's own runners have neither, so
    # set CI_RUNNER to the label of a disposable Debian 12 machine that has.
    runs-on: ${{ vars.CI_RUNNER }}
    timeout-minutes: 60
    strategy:
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The host tests make namespaces and cgroups, which takes root.
      - run: sudo env "PATH=$PATH" CI=true .ci/run
