# shellcheck shell=sh disable=SC2154,SC2086

make_lock() {
  npm install --package-lock-only --ignore-scripts
  [ -z "$moving" ] || npm update --package-lock-only --ignore-scripts $moving
}

install_locked() {
  if [ -n "$runs_scripts" ]; then scripts=--ignore-scripts=false; else scripts=--ignore-scripts; fi
  npm ci "$scripts" ${options:+--omit=dev}
}
