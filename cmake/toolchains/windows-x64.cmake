# For 64-bit Windows, with MinGW-w64. Debian: apt install g++-mingw-w64-x86-64-posix lld llvm
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

# Only the build with POSIX threads has std::thread. Systems other than Debian have no other.
set(triple x86_64-w64-mingw32)
find_program(CMAKE_C_COMPILER NAMES ${triple}-gcc-posix ${triple}-gcc REQUIRED)
find_program(CMAKE_CXX_COMPILER NAMES ${triple}-g++-posix ${triple}-g++ REQUIRED)
set(CMAKE_RC_COMPILER ${triple}-windres)

# Before 2.41, GNU's archiver and linker take many minutes over objects with as many sections as C++ makes.
find_program(CMAKE_AR NAMES llvm-ar ${triple}-ar REQUIRED)
find_program(CMAKE_RANLIB NAMES llvm-ranlib ${triple}-ranlib REQUIRED)
find_program(ORTKIT_LLD ld.lld)
if(ORTKIT_LLD)
  # Debian's MinGW ignores -fuse-ld.
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/lld.specs CONTENT "*linker:\n${ORTKIT_LLD}\n\n")
  foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "\"-specs=${CMAKE_BINARY_DIR}/lld.specs\" -fno-use-linker-plugin")
  endforeach()
endif()
