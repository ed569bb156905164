name: pulumi-unwind
description: Destroys or plans environments of several Pulumi stacks, writes the job summary, and keeps logs and backups.
branding: { icon: rewind, color: purple }

inputs:
  command:
    description: destroy, or plan for a dry run.
    required: true
  stack:
    description: One environment's name. Anything else, such as a glob or a list, is refused, so it may come from a pull request.
  fleet:
    description: Names and globs, separated by commas. Never fill it from a pull request.
  expired:
    description: With true, only environments that are older than their ttl. It needs neither stack nor fleet.
    default: "false"
  older-than:
    description: Only environments whose newest `up` is older than this, such as 7d.
  remove:
    description: With true, the emptied stacks are removed.
    default: "false"
  force:
    description: Risks to accept, as WORD or WORD=COMPONENT, separated by commas.
  timeout:
    description: For the whole run, such as 50m. Keep it below the job's, so that the run stops cleanly and still reports.
  args:
    description: Further arguments for `unwind destroy`, one a line. Never fill it from a pull request.
  config:
    description: The config file; by default the nearest unwind.yaml.
  working-directory:
    description: Where to run, from the workspace.
    default: .
  artifact-name:
    description: The artifact for the report, logs and backups. Each run in one workflow needs its own. Empty uploads nothing.
    default: unwind
  retention-days:
    description: How long the artifact is kept.
    default: "30"
  node-version:
    description: The Node.js to set up. Empty uses the job's own, which must be 20.19 or later.
    default: "24"

outputs:
  result:
    description: succeeded, refused, failed, leaked, cancelled or timed-out. Empty where there is no report.
    value: ${{ steps.collect.outputs.result }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.collect.outputs.report }}

runs:
  using: composite
  steps:
    - if: inputs.node-version != ''
      uses: actions/setup-node@v4
      with:
        node-version: ${{ inputs.node-version }}

    # It builds in the action's own folder, so the repository needs no package.json.
    - id: install
      name: Install unwind
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        if [ ! -f dist/cli/main.js ]; then
          npm ci --include=dev --workspaces=false --ignore-scripts --no-audit --no-fund
          npm run --silent build
        fi
        echo "dir=$(mktemp -d "$RUNNER_TEMP/unwind.XXXXXX")" >> "$GITHUB_OUTPUT"
        if command -v pulumi > /dev/null; then echo "has-pulumi=true" >> "$GITHUB_OUTPUT"; fi

    - if: steps.install.outputs.has-pulumi != 'true'
      uses: pulumi/actions@v6

    # Inputs reach the script as JSON in a variable, and never as shell code.
    - name: Run unwind
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        UNWIND_ACTION_INPUTS: ${{ toJSON(inputs) }}
        UNWIND_ACTION_DIR: ${{ steps.install.outputs.dir }}
      run: exec node --import tsx scripts/action.ts run

    - id: collect
      name: Write the summary, and collect logs and backups
      if: always() && steps.install.outputs.dir != ''
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        UNWIND_ACTION_INPUTS: ${{ toJSON(inputs) }}
        UNWIND_ACTION_DIR: ${{ steps.install.outputs.dir }}
      run: exec node --import tsx scripts/action.ts collect

    - if: always() && inputs.artifact-name != '' && steps.collect.outputs.upload != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.collect.outputs.upload }}
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: ignore
