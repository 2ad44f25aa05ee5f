include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ortkit)
write_basic_package_version_file(ortkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ortkit NAMESPACE ortkit:: FILE ortkitConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/ortkitConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ortkit DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
