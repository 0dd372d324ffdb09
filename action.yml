name: blind-judge
description: Gate a pull request on a blind comparison of prompts, models or answers.

inputs:
  args:
    description: What follows `judge` on its command line. Quotes group words, and nothing is expanded.
    required: true
  name:
    description: Names the comment, the artifact and the cache. Give each gate of a repository its own.
    default: blind-judge
  working-directory:
    description: Where to run the command.
    default: .
  python:
    description: >-
      A Python to install blind-judge into, where the study calls your own code. By default, it gets
      an environment of its own.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request, `true` or `false`.
    default: "true"

outputs:
  status:
    description: One of `passed`, `failed`, `not-run` and `not-gated`.
    value: ${{ steps.run.outputs.status || 'not-run' }}
  page:
    description: The path of the result's page, if it has one.
    value: ${{ steps.run.outputs.page }}
  junit:
    description: The path of the JUnit file.
    value: ${{ steps.run.outputs.junit }}

# No expression stands in a `run`: every input reaches a script through its environment.
runs:
  using: composite
  steps:
    - name: Get Python
      id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install blind-judge
      id: install
      shell: bash
      env:
        STEPS_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_COMMENT: ${{ inputs.comment }}
      run: |
        "$STEPS_PYTHON" -I "$GITHUB_ACTION_PATH/action/steps.py" install

    - name: Restore the cache of replies
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: judge/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: judge/${{ inputs.name }}/

    - name: Run the command
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STEPS_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_ARGS: ${{ inputs.args }}
        INSTALLED_IN: ${{ steps.install.outputs.python }}
        WORK_FOLDER: ${{ steps.install.outputs.folder }}
        JUDGE_CACHE_DIR: ${{ steps.install.outputs.cache }}
        BASE_BRANCH: ${{ github.base_ref || github.event.repository.default_branch }}
      run: |
        "$STEPS_PYTHON" -I "$GITHUB_ACTION_PATH/action/steps.py" run

    # A cache is never changed, so each run saves a new one. A failed run's replies were paid for too.
    - name: Save the cache of replies
      if: ${{ always() && steps.run.outcome != 'skipped' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: judge/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the page
      id: upload
      if: ${{ !cancelled() && steps.run.outputs.page != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.run.outputs.page }}
        include-hidden-files: true
        overwrite: true

    - name: Write the summary and the comment
      if: ${{ !cancelled() }}
      shell: bash
      env:
        STEPS_PYTHON: ${{ steps.python.outputs.python-path || 'python3' }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_COMMENT: ${{ inputs.comment }}
        WORK_FOLDER: ${{ steps.install.outputs.folder }}
        STATUS: ${{ steps.run.outputs.status || 'not-run' }}
        PAGE_URL: ${{ steps.upload.outputs.artifact-url }}
        GITHUB_TOKEN: ${{ github.token }}
      run: |
        "$STEPS_PYTHON" -I "$GITHUB_ACTION_PATH/action/steps.py" report
