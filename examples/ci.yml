# For .github/workflows/. Judges a pull request by its base's checks, so that a branch never judges itself.
name: gate
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the merge base has to be here
      - run: cargo install --locked --git "$SOURCE" nightkit
        env:
          SOURCE: ${{ vars.NIGHTKIT_REPOSITORY }}
      - run: verify-gate --base "origin/$GITHUB_BASE_REF" --why "$WHY"
        env: # with this label, a reviewer accepts that old tests no longer pass
          WHY: ${{ contains(github.event.pull_request.labels.*.name, 'old-tests-may-fail') && 'a reviewer said so' || '' }}
