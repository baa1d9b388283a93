# shellcheck shell=sh disable=SC2154,SC2120
# Poetry reads its lock, and uv installs what that gives.

export_lock() {
  eval "set -- $options"
  POETRY_VIRTUALENVS_CREATE=false poetry export --no-interaction --without-urls --output "$build/poetry.txt" "$@" >&2
  # The project's own packages are not installed.
  grep -vE '^-e | @ file:' "$build/poetry.txt" || true
}
