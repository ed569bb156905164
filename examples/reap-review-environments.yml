# For .github/workflows: each night, destroys the environments that have outlived their ttl and aren't held.
name: Reap review environments

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      command:
        description: What to do
        type: choice
        options: [plan, destroy]

permissions:
  contents: read
  id-token: write

concurrency:
  group: reap-review-environments
  cancel-in-progress: false

jobs:
  reap:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      # The config is code: its hooks, tunnels and plug-ins run with this job's credentials.
      - uses: actions/checkout@v4
        with:
          # A scheduled run is on the default branch already, and its event may not name that.
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          # The role's maximum session duration must allow this.
          role-duration-seconds: 10800

      # Put this repository's owner, and a tag or commit, in place of OWNER and v1.
      - uses: OWNER/pulumi-unwind@v1
        with:
          command: ${{ inputs.command || 'destroy' }}
          expired: true
          remove: true
          timeout: 170m
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
