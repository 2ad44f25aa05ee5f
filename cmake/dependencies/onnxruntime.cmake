# Only the header: the library is loaded at run time, and nothing of ours links it.
find_path(ORTKIT_ORT_INCLUDE_DIR onnxruntime_c_api.h
  HINTS ${ORTKIT_DEPS}/cpp/include PATH_SUFFIXES onnxruntime onnxruntime/core/session
  NO_CMAKE_FIND_ROOT_PATH REQUIRED DOC "The folder of onnxruntime_c_api.h, 1.24 or later")
target_include_directories(ortkit_dependencies SYSTEM INTERFACE ${ORTKIT_ORT_INCLUDE_DIR})
