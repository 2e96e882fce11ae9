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
      # Before the checkout, so that the project's own toolchain and Cargo settings have no say in it.
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable install --locked --git "${SOURCE:?set the variable NIGHTKIT_REPOSITORY}" nightkit
        env:
          SOURCE: ${{ vars.NIGHTKIT_REPOSITORY }}
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the merge base has to be here
      # Install what the checks need here, such as with `npm ci`.
      - run: verify-gate --base "origin/$GITHUB_BASE_REF" --why "$WHY"
        env: # with this label, a reviewer accepts that old tests no longer pass
          WHY: ${{ contains(github.event.pull_request.labels.*.name, 'old-tests-may-fail') && 'a reviewer said so' || '' }}
