# shellcheck shell=sh disable=SC2154,SC2086

no_hooks=--ignore-pnpmfile
[ -z "$runs_scripts" ] || no_hooks=

make_lock() {
  pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts $no_hooks
  [ -z "$moving" ] || pnpm update --recursive --no-save --lockfile-only --ignore-scripts $no_hooks $moving
}

install_locked() {
  # The lock has what the hooks and plugins made of it, so it holds without them.
  [ -f .pnpmfile.cjs ] || sed -i '/^pnpmfileChecksum:/d' pnpm-lock.yaml
  pnpm install --frozen-lockfile --package-import-method=copy --reporter=append-only ${no_hooks:+--ignore-scripts $no_hooks} ${options:+--prod}
}
