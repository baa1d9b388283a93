# shellcheck shell=sh disable=SC2154,SC2086,SC2119,SC2120
# The project's lock is exported with its hashes, so that any index may serve the packages.

export UV_PYTHON_DOWNLOADS=never UV_NO_PROGRESS=1 UV_LINK_MODE=copy

export_lock() {
  eval "set -- $options"
  uv export --quiet --offline --no-build --no-emit-local --python "$system_python" "$@"
}

# A project that chooses no index gets the machine's.
uv_pip() {
  if [ -n "${PIP_INDEX_URL:-}" ] && ! grep -qsE '^ *(index-url|default) *=' pyproject.toml uv.toml; then
    export UV_DEFAULT_INDEX="$PIP_INDEX_URL"
  fi
  uv pip "$@" $only_wheels
}

# The hashes tell which index has the right file.
with_projects_indexes() {
  for index in $indexes; do set -- "$@" --index "$index"; done
  "$@" --index-strategy unsafe-best-match
}

lock() {
  prepare
  if [ -n "$has_lock" ]; then
    export_lock >"$build/exported.txt"
    set -- with_projects_indexes uv_pip compile "$build/exported.txt"
  else
    eval "set -- uv_pip compile $options $inputs"
  fi
  for package in $moving; do set -- "$@" --upgrade-package "$package"; done
  "$@" "$build/project/more.txt" --quiet --python "$system_python" --no-header --no-annotate -o "$build/$own_lock"
  # The project's own packages are not installed.
  grep -vE '^(-e |\.|/)| @ file:' "$build/$own_lock" || true
}

install_locked() {
  set -- uv_pip install --no-deps --python "$venv/bin/python"
  [ ! -f "$build/$own_lock" ] || set -- "$@" -r "$build/$own_lock"
  if [ -n "$has_lock" ]; then
    export_lock >"$build/exported.txt"
    set -- with_projects_indexes "$@" -r "$build/exported.txt"
  elif [ -n "$indexes" ]; then
    # Only the manifests say which package comes from which index.
    eval "set -- $inputs"
    for input; do shift && set -- "$@" -r "$input"; done
    eval "set -- uv_pip install $options \"\$@\""
    set -- "$@" --python "$venv/bin/python" -c "$build/$own_lock" -r "$build/project/more.txt"
  fi
  "$@"
}
