# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where ortkit is installed>
cmake_minimum_required(VERSION 3.22)
project(c_example LANGUAGES C)

if(NOT TARGET ortkit::ortkit)
  find_package(ortkit REQUIRED)
endif()

add_executable(c_example main.c)
set_target_properties(c_example PROPERTIES UNITY_BUILD OFF)
target_link_libraries(c_example PRIVATE ortkit::ortkit)
