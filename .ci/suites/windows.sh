# The build for Windows, under Wine.
packages=(g++-mingw-w64-x86-64-posix lld llvm googletest wine wine64)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
make test-windows lint-windows
