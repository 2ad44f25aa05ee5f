# Places the default ONNX Runtime in lib/ortkit, in the build tree and the installed one.
if(NOT ORTKIT_RUNTIME_DIR AND EXISTS "${ORTKIT_TARGET_DEPS}/runtimes/default")
  set(ORTKIT_RUNTIME_DIR ${ORTKIT_TARGET_DEPS}/runtimes/default)
endif()
if(NOT ORTKIT_RUNTIME_DIR)
  message(STATUS "ortkit: no default runtime is shipped; set ORTKIT_RUNTIME_DIR to ship one")
  return()
endif()

file(GLOB runtime_files ${ORTKIT_RUNTIME_DIR}/*onnxruntime* ${ORTKIT_RUNTIME_DIR}/LICENSE
                        ${ORTKIT_RUNTIME_DIR}/ThirdPartyNotices.txt)
file(COPY ${runtime_files} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ortkit)
install(FILES ${runtime_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ortkit)
