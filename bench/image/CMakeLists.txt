# Loaded by against_opencv.py, so that both sides take turns in one process.
add_library(image_bench MODULE EXCLUDE_FROM_ALL module.cpp)
ortkit_configure(image_bench)
target_link_libraries(image_bench PRIVATE ortkit::ortkit)
set_target_properties(image_bench PROPERTIES PREFIX "" SUFFIX .so)
