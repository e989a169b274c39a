# A GitHub Actions workflow for a repository that keeps its manifests in fleet/.
# It plans on a pull request and applies on merge. Its runners need the drover command.
name: drover
on:
  pull_request:
  push: { branches: [main] }
permissions: { contents: read }
env:
  DROVER_SERVER: ${{ vars.DROVER_SERVER }}
jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: drover plan -f fleet --prune --owner fleet-repo
        env:
          DROVER_TOKEN: ${{ secrets.DROVER_VIEWER_TOKEN }}
  apply:
    if: github.event_name == 'push'
    runs-on: self-hosted
    environment: production # keeps the author's token from pull requests
    concurrency: drover-apply # commits must reach Drover in the order of their merges
    steps:
      - uses: actions/checkout@v4
      - run: drover apply -f fleet --prune --owner fleet-repo -m "$MESSAGE"
        env:
          DROVER_TOKEN: ${{ secrets.DROVER_AUTHOR_TOKEN }}
          MESSAGE: Merged by ${{ github.actor }}
