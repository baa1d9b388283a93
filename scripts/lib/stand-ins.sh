# shellcheck shell=bash
# Makes base images from this machine's own files, for an engine that reaches no registry.
# They take the official images' names and layout, but hold this machine's Node and Debian's Python.

HOST_CA=/etc/ssl/certs/ca-certificates.crt

# Node and npm where the official images have them, with the same entrypoint rule.
add_node() {
  local root=$1 node npm
  node=$(readlink -f "$(command -v node)")
  npm=$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")
  mkdir -p "$root"/usr/local/{bin,etc,lib/node_modules} "$root/home/node"
  cp "$node" "$root/usr/local/bin/node"
  cp -rL "$npm" "$root/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  ln -s ../lib/node_modules/npm/bin/npx-cli.js "$root/usr/local/bin/npx"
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

# Copies the shared libraries of this machine's Node that the image lacks.
add_node_libraries() {
  local library place
  for library in $(ldd "$(command -v node)" | grep -o '/[^ ]*'); do
    case $library in /lib*) place=$library ;; *) place=/usr/lib/$(basename "$library") ;; esac
    [ -e "$1$place" ] || install -D "$library" "$1$place"
  done
}

debian() {
  need mmdebstrap:mmdebstrap
  mmdebstrap --quiet --variant=minbase --skip=check/empty "${@:2}" \
    --dpkgopt=path-exclude=/usr/share/{doc,info,locale,man}/'*' \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$1" >&2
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
  add_node "$root" && add_node_libraries "$root"
}

fill_slim() { debian "$1" && add_node "$1" && add_node_libraries "$1"; }

fill_python() {
  local root=$1
  debian "$root" --include=python3-pip,ca-certificates
  rm -f "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
  ln -s /usr/bin/python3 "$root/usr/local/bin/python"
  ln -s /usr/bin/python3 "$root/usr/local/bin/python3"
  cp "$HOST_CA" "$root/usr/local/etc/host-ca.pem"
  printf '[global]\ncert = /usr/local/etc/host-ca.pem\n' >"$root/etc/pip.conf"
  add_node_libraries "$root"
}

# make_stand_in KIND REGISTRY NAME...  Pushes one image under each name, so that the engine pulls it as usual.
make_stand_in() {
  local kind=$1 registry=$2 root=$ENGINE_DIR/rootfs image name
  local changes=(-c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin')
  shift 2
  say "No registry has $*: making a stand-in"
  if [ "$kind" = python ]; then
    changes+=(-c 'CMD ["python3"]')
  else
    changes+=(-c 'ENTRYPOINT ["docker-entrypoint.sh"]' -c 'CMD ["node"]')
  fi
  need_node
  rm -rf --one-file-system "$root" && mkdir -m 755 "$root"
  "fill_$kind" "$root"
  image=$(tar -C "$root" -c . | docker import "${changes[@]}" -)
  rm -rf --one-file-system "$root"
  for name in "$@"; do
    docker tag "$image" "$registry/library/$name"
    docker push -q "$registry/library/$name" >/dev/null
    docker pull -q "$name" >/dev/null
    docker rmi "$registry/library/$name" >/dev/null
  done
}
