# Made by `plansync init --pull-requests`. It is yours to edit.
name: plansync

on:
  pull_request:
  push:
    branches: [__BRANCH__]

permissions: {}

env:
  PLANSYNC_SOURCE: __SOURCE__
  PROJECT: __FOLDER__

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "${PLANSYNC_SOURCE:?Say where to install plansync from.}"
      - run: plansync -C "$PROJECT" check --since "origin/$GITHUB_BASE_REF"

  sync:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    env:
      # A pull request that the built-in token opens starts no checks by itself.
      GH_TOKEN: ${{ secrets.PLANSYNC_TOKEN || github.token }}
    # One at a time. Each run starts from the latest commit, so a skipped one loses nothing.
    concurrency:
      group: ${{ github.workflow_ref }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          token: ${{ secrets.PLANSYNC_TOKEN || github.token }}
      - run: pipx install "${PLANSYNC_SOURCE:?Say where to install plansync from.}"
      - name: Tick what was merged
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          # If a merge gets in first, start again from that.
          for _ in 1 2 3 4 5; do
            git fetch origin "$GITHUB_REF"
            git checkout -B "$GITHUB_REF_NAME" FETCH_HEAD
            plansync -C "$PROJECT" sync
            git add -A
            git diff --cached --quiet && exit 0
            git commit -m 'Sync the plans'
            git push origin "HEAD:$GITHUB_REF" && exit 0
            git fetch origin "$GITHUB_REF"
            [ "$(git rev-parse FETCH_HEAD)" = "$(git rev-parse HEAD^)" ] && break
          done
          # The branch is protected, so one pull request always has all the ticks that are due.
          rolling="plansync/sync$(printf %s "$PROJECT" | tr -cs 'A-Za-z0-9' - | sed 's/^-*//; s/^./-&/')"
          git push --force origin "HEAD:refs/heads/$rolling"
          open=$(gh pr list --head "$rolling" --state open --json isCrossRepository --jq 'any(.isCrossRepository | not)')
          [ "$open" = true ] || gh pr create --head "$rolling" --base "$GITHUB_REF_NAME" \
            --title 'Sync the plans' --body 'Ticks the tasks whose results were merged.'
