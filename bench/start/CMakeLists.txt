add_executable(bench_start EXCLUDE_FROM_ALL start.cpp)
ortkit_configure(bench_start)
target_link_libraries(bench_start PRIVATE ortkit)
