cmake_minimum_required(VERSION 3.22)
project(ortkit VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Runs ONNX models on the backend that was asked for, or says exactly why not")

option(ORTKIT_BUILD_CLI "Build the ortkit command" ${PROJECT_IS_TOP_LEVEL})
option(ORTKIT_BUILD_EXAMPLES "Build the examples" OFF)
option(ORTKIT_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(ORTKIT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
set(ORTKIT_DEPS "" CACHE PATH "The folder that scripts/install_deps.py filled, for whatever find_package misses")
set(ORTKIT_RUNTIME_DIR "" CACHE PATH "A folder with the ONNX Runtime library to ship as the default")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

# The build tree is laid out like the installed one, so that both find the default runtime the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

# Each file in cmake/dependencies finds one third-party library and adds it to this target.
add_library(ortkit_dependencies INTERFACE)
file(GLOB dependencies CONFIGURE_DEPENDS cmake/dependencies/*.cmake)
foreach(dependency IN LISTS dependencies)
  include(${dependency})
endforeach()

add_subdirectory(src)
include(cmake/runtime.cmake)
if(ORTKIT_BUILD_CLI OR ORTKIT_BUILD_TESTS)
  add_subdirectory(cli)
endif()
if(ORTKIT_BUILD_EXAMPLES OR ORTKIT_BUILD_TESTS)
  ortkit_add_subdirectories(examples)
endif()
if(ORTKIT_BUILD_TESTS)
  add_subdirectory(tests)
  ortkit_add_subdirectories(bench)
endif()
include(cmake/install.cmake)
