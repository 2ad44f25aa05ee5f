# Places the default ONNX Runtime in the build tree, and sets ORTKIT_RUNTIME_FILES for the installed one.
if(NOT ORTKIT_RUNTIME_DIR AND EXISTS "${ORTKIT_TARGET_DEPS}/runtimes/default")
  set(ORTKIT_RUNTIME_DIR ${ORTKIT_TARGET_DEPS}/runtimes/default)
endif()
if(NOT ORTKIT_RUNTIME_DIR)
  message(STATUS "ortkit: no default runtime is shipped; set ORTKIT_RUNTIME_DIR to ship one")
  return()
endif()

file(GLOB ORTKIT_RUNTIME_FILES ${ORTKIT_RUNTIME_DIR}/*onnxruntime* ${ORTKIT_RUNTIME_DIR}/LICENSE
                               ${ORTKIT_RUNTIME_DIR}/ThirdPartyNotices.txt)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CONFIGURATION_TYPES)
  file(COPY ${ORTKIT_RUNTIME_FILES} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ortkit)
  return()
endif()

# Where the library goes is known only when it is built. It looks beside itself, unless that folder is bin.
file(GENERATE OUTPUT place_runtime-$<CONFIG>.cmake CONTENT "
set(folder [[$<TARGET_FILE_DIR:ortkit>]])
string(REGEX REPLACE /bin$ /${CMAKE_INSTALL_LIBDIR} folder \${folder})
set(files [[${ORTKIT_RUNTIME_FILES}]])
file(COPY \${files} DESTINATION \${folder}/ortkit)\n")
add_custom_target(ortkit_runtime COMMAND ${CMAKE_COMMAND} -P place_runtime-$<CONFIG>.cmake VERBATIM)
add_dependencies(ortkit ortkit_runtime)
