# The compiler of deps/toolchain-linux-x64.ini, on an x64 machine.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ORTKIT_DEPS)
set(CMAKE_C_COMPILER ${ORTKIT_DEPS}/toolchains/linux-x64/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${ORTKIT_DEPS}/toolchains/linux-x64/bin/x86_64-conda-linux-gnu-g++)
