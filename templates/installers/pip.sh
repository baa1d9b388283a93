# shellcheck shell=sh disable=SC2154,SC2086

install_locked() {
  eval "set -- $options"
  if [ ! -f "$build/$own_lock" ]; then
    set -- "$@" --require-hashes -r requirements.txt
  else
    [ ! -f requirements.txt ] || python3 -m pip install --dry-run --no-deps $only_wheels "$@" -r requirements.txt
    set -- "$@" --no-deps -r "$build/$own_lock"
  fi
  python3 -m pip --python "$venv/bin/python" install --ignore-installed --no-compile $only_wheels "$@"
}
