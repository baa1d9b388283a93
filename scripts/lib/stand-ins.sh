# shellcheck shell=bash
# Makes base images for an engine that reaches no registry: Debian or BusyBox, with Node added.
# They take the official images' names and layout, and lack what those lack, so that a test cannot lean on more.

SNAPSHOT=/usr/local/lib/node.snapshot

debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$'
}

# node_prefix VERSION  The machine's own Node if it is of this version and starts from a snapshot, as the official one does.
# Otherwise conda-forge's.
node_prefix() {
  local own="process.config.variables.node_use_node_snapshot && process.version.startsWith('v$1.')" prefix
  if prefix=$(node -p "$own ? path.resolve(process.execPath, '../..') : ''" 2>/dev/null) && [ -d "${prefix:-/none}/lib/node_modules/npm" ]; then
    echo "$prefix"
  else
    (conda_env "node$1" "nodejs=$1") >&2
    echo "$ENGINE_DIR/conda/node$1"
  fi
}

is_conda_node() { [[ $NODE_PREFIX == "$ENGINE_DIR"/* ]]; }

# The official Node is one file, and conda-forge's needs libraries and a snapshot, without which it starts half as fast.
# An image that borrows Node must have them already.
add_node_libraries() {
  local root=$1 library place
  for library in $(ldd "$NODE_PREFIX/bin/node" | grep -o '/[^ ]*'); do
    case $library in "$ENGINE_DIR"/*) place=/usr/local/lib/$(basename "$library") ;; *) place=$library ;; esac
    [ -e "$root$place" ] || install -D "$library" "$root$place"
  done
  # Node finds them by its own path. Other programs must keep Debian's.
  rm -f "$root/etc/ld.so.conf.d/libc.conf"
  is_conda_node || return 0
  # A Node that starts from such a file lacks `console.Console`, and has an option that its workers would refuse.
  # The script must not load `v8`, or a worker thread that loads it again aborts.
  echo 'const { Console } = console;
    let options;
    Object.defineProperty(console, "Console", { get: () => Console, set() {} });
    Object.defineProperty(process, "execArgv", {
      get: () => options,
      set(all) { options = all.filter((option) => !option.startsWith("--snapshot-blob=")); },
    });' >"$ENGINE_DIR/snapshot.cjs"
  "$NODE_PREFIX/bin/node" --snapshot-blob "$root$SNAPSHOT" --build-snapshot "$ENGINE_DIR/snapshot.cjs"
}

# add_node_program FILE  conda-forge's only calls libnode, so one that also names the snapshot can take its place.
add_node_program() {
  is_conda_node || { cp "$NODE_PREFIX/bin/node" "$1" && return; }
  need cc:gcc
  cc -O -o "$1" -DSNAPSHOT="\"$SNAPSHOT\"" "${BASH_SOURCE[0]%/*}/node.c" "$NODE_PREFIX"/lib/libnode.so.* \
    -Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,/usr/local/lib
}

# Node and npm where the official images have them, with the same entrypoint rule.
add_node() {
  local root=$1
  add_node_libraries "$root"
  mkdir -p "$root"/usr/local/{bin,etc,lib/node_modules} "$root/home/node"
  add_node_program "$root/usr/local/bin/node"
  cp -rL "$NODE_PREFIX/lib/node_modules/npm" "$root/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  ln -s ../lib/node_modules/npm/bin/npx-cli.js "$root/usr/local/bin/npx"
  # Only the package manager trusts what this machine trusts, as it must to reach its registry.
  cp "$HOST_CA" "$root/usr/local/etc/host-ca.pem"
  echo 'cafile=/usr/local/etc/host-ca.pem' >"$root/usr/local/etc/npmrc"
  echo 'node:x:1000:1000::/home/node:/bin/sh' >>"$root/etc/passwd"
  echo 'node:x:1000:' >>"$root/etc/group"
  chown 1000:1000 "$root/home/node"
  cat >"$root/usr/local/bin/docker-entrypoint.sh" <<'SCRIPT'
#!/bin/sh
case $1 in -*) exec node "$@" ;; esac
if command -v "$1" >/dev/null && { [ ! -f "$1" ] || [ -x "$1" ]; }; then exec "$@"; fi
exec node "$@"
SCRIPT
  chmod +x "$root/usr/local/bin/docker-entrypoint.sh"
}

# bootstrap SUITE TARGET OPTION...
bootstrap() {
  need mmdebstrap:mmdebstrap
  mmdebstrap --quiet --aptopt='Acquire::Languages "none"' "${@:3}" \
    --aptopt="$(apt-config dump | grep -E '^Acquire::Check-' || echo '// No settings of this machine')" \
    --dpkgopt=path-exclude=/usr/share/{doc,info,locale,man}/'*' "$1" "$2" "$(debian_mirror)" >&2
}

# debian ROOT SUITE OPTION...  Both engines unpack the same archive.
debian() {
  local archive=$ENGINE_DIR/base-$2${3:+-with-python}.tar
  if [ ! -e "$archive" ]; then
    bootstrap "$2" "$archive.part" --variant=minbase --format=tar "${@:3}"
    mv "$archive.part" "$archive"
  fi
  tar -C "$1" -xf "$archive"
}

fill_alpine() {
  local root=$1 applet
  [ -e /usr/share/doc/busybox-static ] || need busybox-static:busybox-static
  mkdir -p "$root"/{bin,etc,root,usr/bin} && mkdir -m 1777 "$root/tmp"
  cp /bin/busybox "$root/bin/busybox"
  for applet in $(/bin/busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$applet"; done
  ln -s /bin/busybox "$root/usr/bin/env"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
  add_node "$root"
}

# Like the official one, it has no CA certificates.
fill_slim() { debian "$1" bookworm && add_node "$1"; }

fill_trixie() { debian "$1" trixie && add_node "$1"; }

# Debian 12 has Python 3.11.
fill_old_python() { fill_python "$1" bookworm; }

# Debian 13 has Python 3.13. Like the official image, it keeps no compiled files of the standard library.
fill_python() {
  local root=$1
  debian "$root" "${2:-trixie}" --include=python3-pip,ca-certificates
  find "$root"/usr/lib/python3.* -name __pycache__ -prune -exec rm -r {} +
  rm -f "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
  ln -s /usr/bin/python3 "$root/usr/local/bin/python"
  ln -s /usr/bin/python3 "$root/usr/local/bin/python3"
  cp "$HOST_CA" "$root/usr/local/etc/host-ca.pem"
  printf '[global]\ncert = /usr/local/etc/host-ca.pem\n' >"$root/etc/pip.conf"
  add_node_libraries "$root"
}

# make_stand_in NAME KIND NODE_VERSION REGISTRY  Pushes the image, so that the engine pulls it as usual.
make_stand_in() {
  local name=$1 kind=$2 pushed=$4/library/$1 root=$ENGINE_DIR/rootfs NODE_PREFIX
  local changes=(-c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin')
  say "No registry has $name: making a stand-in"
  if [[ $kind == *python ]]; then
    changes+=(-c 'CMD ["python3"]')
  else
    changes+=(-c 'ENTRYPOINT ["docker-entrypoint.sh"]' -c 'CMD ["node"]')
  fi
  # The other engines measure memory, so their images keep the usual malloc.
  [ "$ENGINE" != quick ] || changes+=(-c "ENV $HUGE_PAGES")
  NODE_PREFIX=$(node_prefix "$3")
  rm -rf --one-file-system "$root" && mkdir -m 755 "$root"
  "fill_$kind" "$root"
  tar -C "$root" -c . | docker import "${changes[@]}" - "$pushed" >/dev/null
  rm -rf --one-file-system "$root"
  docker push -q "$pushed" >/dev/null
  docker pull -q "$name" >/dev/null
  docker rmi "$pushed" >/dev/null
}
