# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# What pip, uv and Poetry share. Each of them adds `install_locked`. smith sets the variables above this part.

if [ -n "$runs_scripts" ]; then only_wheels=; else only_wheels='--only-binary :all:'; fi

# Goes to a copy of the project's manifests, with the installer on the path.
prepare() {
  build=$PWD
  system_python=$(command -v python3)
  mkdir -p "$toolchain" project/files
  if [ -n "$programs" ]; then
    python3 -m venv --without-pip "$toolchain/installer"
    python3 -m pip --python "$toolchain/installer/bin/python" install --quiet --no-compile --only-binary :all: $programs >&2
    PATH=$PATH:$toolchain/installer/bin
  fi
  cd "project/files/$root" || return
}

# Only one command may use the new environment, since a package's `.pth` file would run in the next.
install() {
  prepare
  venv=$toolchain/venv
  python3 -m venv --without-pip --system-site-packages "$venv"
  install_locked
  site=$(echo "$venv"/lib/python*/site-packages)
  python3 -m compileall -qq -j 0 "$site" || true
  mkdir -p "$build/overlay" "$build/project/own/site" "$build/project/own/bin"
  cp -R "$build/project/own/site/." "$site"
  cp -R "$build/project/own/bin/." "$venv/bin"
  ln -s "$site" "$toolchain/site-packages"
}
