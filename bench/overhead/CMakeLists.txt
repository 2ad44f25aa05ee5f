add_executable(overhead_bench EXCLUDE_FROM_ALL main.cpp raw_session.cpp
                              ${PROJECT_SOURCE_DIR}/tests/allocation/counter.cpp)
ortkit_configure(overhead_bench)
set_target_properties(overhead_bench PROPERTIES UNITY_BUILD OFF)
target_include_directories(overhead_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(overhead_bench PRIVATE ortkit_internal)
