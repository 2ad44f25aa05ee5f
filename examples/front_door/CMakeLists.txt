# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where ortkit is installed>
cmake_minimum_required(VERSION 3.22)
project(front_door LANGUAGES CXX)

if(NOT TARGET ortkit::ortkit)
  find_package(ortkit REQUIRED)
endif()

add_executable(front_door main.cpp)
target_link_libraries(front_door PRIVATE ortkit::ortkit)
