# What Windows needs on top of the rest.
target_compile_definitions(ortkit_dependencies INTERFACE _WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN)
set_target_properties(ortkit PROPERTIES PREFIX "" RUNTIME_OUTPUT_NAME ortkit-${PROJECT_VERSION_MAJOR})

if(MSVC)
  target_compile_options(ortkit_dependencies INTERFACE /bigobj /permissive- /Zc:preprocessor /Zc:__cplusplus /utf-8)
  target_compile_definitions(ortkit_dependencies INTERFACE _CRT_SECURE_NO_WARNINGS)
  # Exported classes hold and derive from the standard library's, which is sound with one compiler and runtime.
  target_compile_options(ortkit_dependencies INTERFACE /wd4251 /wd4275)
  target_compile_options(ortkit INTERFACE /wd4251 /wd4275)
  # The stack that Linux gives a thread, which the limits on nesting count on.
  target_link_options(ortkit_dependencies INTERFACE /STACK:8388608)
else()
  target_compile_options(ortkit_dependencies INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  # No DLL of MinGW's has to be shipped.
  target_link_options(ortkit_dependencies INTERFACE -static LINKER:--stack,8388608)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # Without futexes, this libstdc++ notifies outside its lock. So its own semaphore can miss a release, and
    # ~stop_callback then waits for ever. The choice changes std::stop_token, so users of the C++ API share it.
    target_compile_definitions(ortkit_dependencies INTERFACE _GLIBCXX_USE_POSIX_SEMAPHORE=1)
    target_compile_definitions(ortkit INTERFACE _GLIBCXX_USE_POSIX_SEMAPHORE=1)
  endif()
endif()

# File properties for both binaries, and the command's manifest.
enable_language(RC)
function(ortkit_add_resources target file type)
  set(manifest "")
  if(type STREQUAL VFT_APP AND MSVC)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/platform/windows/ortkit.manifest)
  elseif(type STREQUAL VFT_APP)
    set(manifest "1 24 \"${PROJECT_SOURCE_DIR}/src/platform/windows/ortkit.manifest\"")
  endif()
  configure_file(src/platform/windows/version.rc.in ${target}.rc @ONLY)
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/${target}.rc)
endfunction()

get_target_property(library ortkit RUNTIME_OUTPUT_NAME)
ortkit_add_resources(ortkit ${library}.dll VFT_DLL)
if(TARGET ortkit_cli)
  ortkit_add_resources(ortkit_cli ortkit.exe VFT_APP)
  # The command holds the library's exported code, so it gets an import library, which must not be the DLL's.
  set_target_properties(ortkit_cli PROPERTIES ARCHIVE_OUTPUT_NAME ortkit_cli PDB_NAME ortkit_cli)
endif()

option(ORTKIT_BUILD_WINDOWS_TESTS "Build the tests that `make test-windows` runs under Wine" OFF)
if(ORTKIT_BUILD_WINDOWS_TESTS)
  add_subdirectory(tests/windows EXCLUDE_FROM_ALL)
endif()
