# For .github/workflows: destroys a pull request's environment when it is closed.
name: Destroy the review environment

# With pull_request_target, this file comes from the default branch too. Never check the pull request out here.
on:
  pull_request_target:
    types: [closed]

permissions:
  contents: read
  id-token: write

# Give the workflow that deploys the same group, so that the two never overlap.
concurrency:
  group: environment-pr-${{ github.event.number }}
  cancel-in-progress: false

jobs:
  destroy:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # The config is code: its hooks, tunnels and plug-ins run with this job's credentials.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}

      # Put this repository's owner, and a tag or commit, in place of OWNER and v1.
      - uses: OWNER/pulumi-unwind@v1
        with:
          command: destroy
          stack: pr-${{ github.event.number }}
          remove: true
          timeout: 50m
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
