find_package(dlpack 1.1 QUIET)
ortkit_use_headers(dlpack::dlpack dlpack/dlpack.h ${ORTKIT_DEPS}/dlpack/include)
