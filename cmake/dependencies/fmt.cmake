find_package(fmt 10 QUIET)
ortkit_use_headers(fmt::fmt-header-only fmt/format-inl.h)
