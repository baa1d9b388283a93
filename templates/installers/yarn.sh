# shellcheck shell=sh disable=SC2154,SC2086

export YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_IMMUTABLE_INSTALLS=false

use_machines_settings() {
  host=${registry#*://}
  printf 'npmRegistryServer: "%s"\nunsafeHttpWhitelist: ["%s"]\n' "${registry%/}" "${host%%[:/]*}" >"$HOME/.yarnrc.yml"
  export YARN_HTTP_PROXY="${HTTP_PROXY:-}" YARN_HTTPS_PROXY="${HTTPS_PROXY:-}"
  touch yarn.lock
}

make_lock() {
  use_machines_settings
  yarn install --mode=update-lockfile
  [ -z "$moving" ] || yarn up --recursive --mode=update-lockfile $moving
}

# It has no way to leave out the development dependencies and also insist on the lock, so they are always installed.
install_locked() {
  use_machines_settings
  if [ -n "$runs_scripts" ]; then scripts=; else scripts=--mode=skip-build; fi
  yarn install --immutable $scripts
}
