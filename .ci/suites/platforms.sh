# aarch64 under QEMU, the platform layer for macOS, the archives, and the other ways to use ortkit in a project.
packages=(qemu-user googletest pkg-config g++-mingw-w64-x86-64-posix lld llvm)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
make test-aarch64 test-macos

# The aarch64 archive shows the optimised link, so the x64 one saves the optimiser's time. The build for Windows
# is the one that windows.sh tests.
make package PLATFORMS=linux-x64 CMAKE_ARGS="-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG"
make package PLATFORMS="linux-aarch64 windows-x64"
make check-packages
