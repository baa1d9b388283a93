# shellcheck shell=sh disable=SC2154
# What npm, pnpm and Yarn share. Each of them adds `make_lock` and `install_locked`.
# smith sets the variables above this part. `moving` names the packages whose pins may move.

# Goes to a copy of the project's manifests, with the installer on the path and the machine's settings as the user's.
prepare() {
  mkdir -p "$toolchain" "$HOME"
  # shellcheck disable=SC2086
  [ -z "$programs" ] || npm install --global --prefix "$toolchain/installer" $programs >&2
  PATH=$toolchain/installer/bin:$PATH
  registry=$(npm config get registry 2>/dev/null || true)
  registry=${npm_config_registry:-$registry}
  registry=${registry%/}/
  # The project's own choice of a registry outranks the machine's.
  unset npm_config_registry
  printf 'registry=%s\n%s\n' "$registry" "${bundle:+cafile=$bundle}" >"$HOME/.npmrc"
  cp -R project/files "$toolchain/packages"
  [ ! -f "$own_lock" ] || cp "$own_lock" "$toolchain/packages/$root"
  cd "$toolchain/packages/$root" || return
}

lock() {
  prepare
  make_lock >&2
  cat "$own_lock"
}

install() {
  build=$PWD
  prepare
  install_locked
  node "$build/link-packages.cjs" "$toolchain" "$build/overlay" "$code" "$folder" "$root"
}
