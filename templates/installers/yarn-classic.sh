# shellcheck shell=sh disable=SC2154,SC2086,SC2016

# Its lock has an address for every package, and smith's copy has `registry:/` in place of the registry's.
# `yarn upgrade` passes over the packages of a workspace, so the pins that may move are taken out instead.
ready_lock() {
  touch yarn.lock
  REGISTRY=$registry MOVING=${moving:-} node -e '
    const isMoving = (entry) => process.env.MOVING.split(" ").includes(/^\n?"?(@?[^@]+)@/.exec(entry)?.[1]);
    const kept = fs.readFileSync("yarn.lock", "utf8").split("\n\n").filter((entry) => !isMoving(entry));
    fs.writeFileSync("yarn.lock", kept.join("\n\n").split("\"registry:/").join(`"${process.env.REGISTRY}`));'
}

yarn_install() { yarn install --non-interactive --no-progress --ignore-engines "$@"; }

make_lock() {
  ready_lock
  yarn_install --ignore-scripts
}

# `--frozen-lockfile` passes over the packages of a workspace too, so this looks for what the lock has gained.
install_locked() {
  ready_lock
  grep '^  resolved' yarn.lock >"$HOME/locked" || true
  if [ -n "$runs_scripts" ]; then scripts=; else scripts=--ignore-scripts; fi
  yarn_install $scripts ${options:+--production}
  if grep '^  resolved' yarn.lock | grep -qvxFf "$HOME/locked"; then
    echo "yarn.lock does not have all that the manifests ask for" >&2
    return 1
  fi
}
