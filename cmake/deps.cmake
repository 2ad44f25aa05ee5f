# Sets ORTKIT_TARGET, such as linux-aarch64, and ORTKIT_TARGET_DEPS, the folder with the binaries for it. That is
# ORTKIT_DEPS itself in a native build, and the subfolder that deps/target-TARGET.ini fills in a cross build.
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" ORTKIT_TARGET)
string(REGEX REPLACE "^darwin" macos ORTKIT_TARGET ${ORTKIT_TARGET})
string(REGEX REPLACE "(x86_64|amd64)$" x64 ORTKIT_TARGET ${ORTKIT_TARGET})
string(REGEX REPLACE "arm64$" aarch64 ORTKIT_TARGET ${ORTKIT_TARGET})

set(ORTKIT_TARGET_DEPS ${ORTKIT_DEPS})
if(ORTKIT_DEPS AND CMAKE_CROSSCOMPILING)
  set(ORTKIT_TARGET_DEPS ${ORTKIT_DEPS}/${ORTKIT_TARGET})
endif()
