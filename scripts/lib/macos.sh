# shellcheck shell=bash
# Checks that smith and its tests compile for macOS. Nothing is linked, so Apple's SDK is not needed.

check_for_macos() (
  conda_env macos rust=1.96 rust-std-aarch64-apple-darwin=1.96 zig
  # ring has C in it. zig compiles that for any system, but has its own name for this one.
  local folder=$ROOT/target/macos
  mkdir -p "$folder"
  cat >"$folder/cc" <<'SCRIPT'
#!/usr/bin/env bash
words=()
for word; do [[ $word == --target=* ]] || words+=("$word"); done
exec zig cc -target aarch64-macos "${words[@]}"
SCRIPT
  chmod +x "$folder/cc"
  export CC_aarch64_apple_darwin=$folder/cc AR_aarch64_apple_darwin='zig ar' ZIG_GLOBAL_CACHE_DIR=$folder/zig
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
  nice cargo check --locked --tests --test full --test privileged --target aarch64-apple-darwin --target-dir "$folder"
)
