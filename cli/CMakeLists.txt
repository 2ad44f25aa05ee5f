find_package(CLI11 2.3 QUIET)
ortkit_use_headers(CLI11::CLI11 CLI/CLI.hpp)

add_executable(ortkit_cli)
ortkit_configure(ortkit_cli)
ortkit_add_folders(ortkit_cli . commands)
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ortkit_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ortkit_cli PRIVATE ortkit_internal)
set_target_properties(ortkit_cli PROPERTIES OUTPUT_NAME ortkit)
if(NOT MSVC)
  # Parsing arguments and printing results gain nothing from an optimiser that triples their compile time.
  target_compile_options(ortkit_cli PRIVATE $<$<CONFIG:Release>:-Og>)
endif()
