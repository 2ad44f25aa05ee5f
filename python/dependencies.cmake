# pip's build includes this first. It installs the pinned headers, codecs and default runtime, as `make` does.
# With -DORTKIT_DEPS=DIR nothing is installed, and with an empty value everything comes from find_package.
if(DEFINED ORTKIT_DEPS)
  return()
endif()

if(NOT "$ENV{ORTKIT_DEPS}" STREQUAL "")
  file(TO_CMAKE_PATH "$ENV{ORTKIT_DEPS}" folder)
else()
  set(folder ${PROJECT_BINARY_DIR}/deps)
endif()

# The script runs a pip of its own, which must not inherit the isolation of the one that is building us.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PIP_BUILD_TRACKER --unset=PIP_TARGET --unset=PIP_PREFIX
          PIP_USER=0 "ORTKIT_DEPS=${folder}" ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/install_deps.py build*
  COMMAND_ERROR_IS_FATAL ANY)
set(ORTKIT_DEPS ${folder} CACHE PATH "The folder that scripts/install_deps.py filled")
