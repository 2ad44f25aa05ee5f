add_executable(chain_bench EXCLUDE_FROM_ALL main.cpp)
ortkit_configure(chain_bench)
target_include_directories(chain_bench PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(chain_bench PRIVATE ortkit_internal)
