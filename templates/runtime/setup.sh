# shellcheck shell=sh
# Sourced by every build step that downloads. Applies the machine's settings, if smith sent any.

export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
export npm_config_omit_lockfile_registry_resolved=true
# By default npm waits over a minute before it reports a registry that cannot be reached.
export npm_config_fetch_retry_mintimeout=1000 npm_config_fetch_retry_maxtimeout=5000
# npm would write a cache of its compiled code, which no later step reads.
export NODE_DISABLE_COMPILE_CACHE=1
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore

# shellcheck source=/dev/null
if [ -f machine.env ]; then . ./machine.env; fi

if [ -f machine-ca.pem ]; then
  # npm and pip replace their roots with the file that they are given, so it holds the public roots too.
  bundle=$PWD/bundle.pem
  if [ -f /etc/ssl/certs/ca-certificates.crt ]; then
    cat /etc/ssl/certs/ca-certificates.crt
  elif command -v node >/dev/null; then
    node -p 'tls.rootCertificates.join("\n")'
  fi >"$bundle"
  cat machine-ca.pem >>"$bundle"
  export npm_config_cafile="$bundle" NODE_EXTRA_CA_CERTS="$PWD/machine-ca.pem" PIP_CERT="$bundle"
  export SSL_CERT_FILE="$bundle" GIT_SSL_CAINFO="$bundle" REQUESTS_CA_BUNDLE="$bundle"
fi

# smith shows this as the build's progress. A step that comes from the cache takes no time, and says nothing.
step() { echo "smith step: $*"; }

# Debian's slim images have no CA certificates, and a package such as curl only recommends them.
install_packages() {
  if command -v apt-get >/dev/null; then
    ca=${bundle:+-oAcquire::https::CaInfo=$bundle}
    apt-get ${ca:+"$ca"} update -qq &&
      DEBIAN_FRONTEND=noninteractive apt-get ${ca:+"$ca"} install -y -qq --no-install-recommends ca-certificates "$@" &&
      rm -rf /var/lib/apt/lists/*
  elif command -v apk >/dev/null; then
    apk add --no-cache "$@"
  else
    echo "this base image has neither apt-get nor apk, so it cannot install: $*" >&2
    return 1
  fi
}

# Runs one command of `docker.setup` among the tool's files, with the paths that its handler will have.
run_setup() {
  export SMITH_FILES=/app/tool/src PYTHONPATH="/app/python${PYTHONPATH:+:$PYTHONPATH}"
  export PATH="/app/node_modules/.bin:/app/python/bin:$PATH:$SMITH_FILES"
  mkdir -p "$SMITH_FILES" && cd "$SMITH_FILES" && sh -ec "$1"
}
