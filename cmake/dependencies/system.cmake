find_package(Threads REQUIRED)
target_link_libraries(ortkit_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
