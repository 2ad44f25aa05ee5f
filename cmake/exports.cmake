# What the shared library exports, and under which name. On Windows, ORTKIT_API alone decides.
#
# The name follows the C API, which keeps old binaries working. The C++ API keeps only sources working, so its
# symbols carry the release's version: a program built for another release is refused when it starts.
set_target_properties(ortkit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# Hidden visibility does not hide the standard library's templates. These are functions, const methods, and a
# class's type information, type name and virtual table.
set(cxx_symbols _ZN6ortkit* _ZNK6ortkit* _ZTIN6ortkit* _ZTSN6ortkit* _ZTVN6ortkit*)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.txt)
if(APPLE)
  list(JOIN cxx_symbols "\n_" cxx_symbols)
  file(CONFIGURE OUTPUT ${exports} CONTENT "_ortkit_*\n_${cxx_symbols}\n")
  target_link_options(ortkit PRIVATE "LINKER:-exported_symbols_list,${exports}")
elseif(NOT WIN32)
  file(CONFIGURE OUTPUT ${exports} CONTENT "ORTKIT_C { global: ortkit_*; };
ORTKIT_CXX_${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} { global: ${cxx_symbols}; local: *; };\n")
  target_link_options(ortkit PRIVATE "LINKER:--version-script=${exports}")
endif()
if(NOT WIN32)
  set_target_properties(ortkit PROPERTIES LINK_DEPENDS ${exports})
endif()
