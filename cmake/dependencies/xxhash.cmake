ortkit_use_headers(xxHash::xxhash xxhash.h ${ORTKIT_DEPS}/xxhash/include)
