# shellcheck shell=bash
# What the other scripts share. It moves to the root of the checkout. Every installation does nothing if it is done.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

CHECKOUT=$PWD
export SPIRULA_TOOLS=${SPIRULA_TOOLS:-$HOME/.cache/spirula}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

fail() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: from Debian's or Ubuntu's archive.
install_packages() {
  command -v apt-get >/dev/null || fail "this script needs apt; docs/installing.md says what to install elsewhere"
  local name missing=()
  for name in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -cx installed)" != 0 ] || missing+=("$name")
  done
  [ ${#missing[@]} != 0 ] || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq || echo "warning: some package lists could not be updated" >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "cannot install ${missing[*]}; if this system has no LLVM 22, see docs/installing.md"
}

install_build_tools() {
  command -v cargo >/dev/null || fail "Rust is missing: see https://rustup.rs"
  install_packages build-essential libclang-22-dev libmlir-22-dev libpolly-22-dev libzstd-dev llvm-22-dev \
    mlir-22-tools zlib1g-dev
}

# install_python_tools REQUIREMENT...: from PyPI, into $SPIRULA_TOOLS/python.
install_python_tools() {
  install_packages ca-certificates python3-venv
  "$SPIRULA_TOOLS/python/bin/python" -m pip --version >/dev/null 2>&1 ||
    /usr/bin/python3 -m venv --clear "$SPIRULA_TOOLS/python"
  "$SPIRULA_TOOLS/python/bin/python" -m pip install --quiet "$@"
}

# install_prefix NAME SPECIFICATION...: from conda-forge, into $SPIRULA_TOOLS/NAME.
install_prefix() {
  local prefix=$SPIRULA_TOOLS/$1
  shift
  if [ -d "$prefix/conda-meta" ] && [ ! -e "$prefix.unfinished" ]; then return; fi
  echo "Installing $* into $prefix"
  install_python_tools -r scripts/requirements.txt
  touch "$prefix.unfinished"
  "$SPIRULA_TOOLS/python/bin/python" scripts/install_prefix.py "$prefix" "$@"
  rm "$prefix.unfinished"
}

# Separate prefixes, because the drivers may pin other versions of SPIRV-Tools than the validator.
install_test_tools() {
  install_packages chromium clang-22 libvulkan1 llvm-22 llvm-22-tools ocl-icd-libopencl1 z3
  install_prefix validator 'spirv-tools>=2026.4'
  install_prefix opencl intel-opencl-rt
  install_prefix vulkan mesa-lavapipe
  "$SPIRULA_TOOLS/python/bin/python" -c 'import llvmlite' 2>/dev/null || install_python_tools llvmlite
}

# jaxlib serves only for its build of MLIR's Python bindings.
install_binding_tools() {
  install_packages pkg-config
  install_python_tools 'mypy~=2.4' numpy pytest
  install_python_tools --no-deps jaxlib
}

# install_c_library PROFILE PREFIX: the header, the library that cargo has built, and the pkg-config file.
install_c_library() {
  mkdir -p "$2/include" "$2/lib/pkgconfig"
  cp bindings/c/include/spirula.h "$2/include"
  cp "$CARGO_TARGET_DIR/$1/libspirula_c.so" "$2/lib/libspirula.so.0"
  ln -sf libspirula.so.0 "$2/lib/libspirula.so"
  sed "s/@VERSION@/$(cargo pkgid -p spirula-c | sed 's/.*@//')/" bindings/c/spirula.pc.in >"$2/lib/pkgconfig/spirula.pc"
}

# stage_bindings PROFILE: both bindings as cargo has built them, in its folder `bindings`, without building a wheel.
stage_bindings() {
  local stage=$CARGO_TARGET_DIR/$1/bindings
  rm -rf "$stage"
  install_c_library "$1" "$stage"
  mkdir "$stage/python"
  cp -r bindings/python/spirula "$stage/python"
  cp "$CARGO_TARGET_DIR/$1/libspirula_python.so" "$stage/python/spirula/_native.abi3.so"
}

# check_c_library PREFIX: builds and runs a C program against what `install_c_library` has put there.
check_c_library() {
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs spirula)
  cc -std=c99 -Wall -Wextra -Werror -pthread "$CHECKOUT/bindings/c/tests/compile.c" "${flags[@]}" -o "$1/compile"
  LD_LIBRARY_PATH=$1/lib "$1/compile" "$1/kernel.spv"
  "$SPIRULA_TOOLS/validator/bin/spirv-val" "$1/kernel.spv"
}
