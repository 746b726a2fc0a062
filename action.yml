name: Hornito
description: Runs Vulkan and WebGPU compute tests without a GPU, and fails if a shader has a bug.
branding:
  icon: cpu
  color: orange

inputs:
  run:
    description: Commands for bash, which run with Hornito as the only Vulkan driver. Without any, the action only installs.
    default: ""
  options:
    description: Options of `hornito run`. Quote one that has spaces; nothing is expanded.
    default: --check
  working-directory:
    description: Where the commands run.
    default: .
  package:
    description: >-
      A tarball from `packaging/build`. Without one, the action takes the release whose tag it is used at. At any other
      ref it builds its own source, which needs Rust and takes minutes.
    default: ""

outputs:
  manifest:
    description: The driver's manifest, for `VK_DRIVER_FILES`.
    value: ${{ steps.install.outputs.manifest }}

# Inputs reach the scripts as variables. In a script's text they would be read as code.
runs:
  using: composite
  steps:
    - id: install
      name: Install Hornito
      shell: bash
      env:
        ACTION_PACKAGE: ${{ inputs.package }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
    - name: Run on Hornito
      if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_OPTIONS: ${{ inputs.options }}
        ACTION_COMMANDS: ${{ inputs.run }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/run"'
