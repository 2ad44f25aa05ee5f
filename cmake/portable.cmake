# Links the Linux archives so that the C++ library of the user's machine may be much older than the compiler's.

# The command holds all of it. Only C passes between it and ONNX Runtime, which takes the machine's.
if(TARGET ortkit_cli)
  target_link_options(ortkit_cli PRIVATE -static-libstdc++ -static-libgcc)
endif()

# The shared library holds a hidden copy too, but objects and exceptions pass between it and its user. So it leaves
# to the machine the parts that a process must have once: new and delete, throwing, and type information. They have
# not changed since GCC 7.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                OUTPUT_VARIABLE whole OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_AR} t ${whole} OUTPUT_VARIABLE members COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" members "${members}")
list(FILTER members INCLUDE REGEX "^(new_|del_op|bad_|tinfo|dyncast|guard\\.|atexit_thread|nested_exception)|\
_type_info\\.|^eh_(alloc|aux_runtime|catch|exception|globals|personality|throw|type)\\.")

set(private ${PROJECT_BINARY_DIR}/private-libstdc++.a)
if(${whole} IS_NEWER_THAN ${private} OR ${CMAKE_CURRENT_LIST_FILE} IS_NEWER_THAN ${private})
  file(COPY_FILE ${whole} ${private})
  execute_process(COMMAND ${CMAKE_AR} d ${private} ${members} COMMAND_ERROR_IS_FATAL ANY)
endif()
target_link_libraries(ortkit PRIVATE ${private})
target_link_options(ortkit PRIVATE LINKER:--no-undefined)

# The static library is linked by the user's compiler, so it brings the two functions that GCC 13 and 14 added.
target_sources(ortkit_image_file PRIVATE ${PROJECT_BINARY_DIR}/newer_than_gcc_12.cpp)
file(CONFIGURE OUTPUT newer_than_gcc_12.cpp CONTENT [[
#include <cxxabi.h>
#include <exception>
#include <string>
#if _GLIBCXX_RELEASE >= 13
template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);
extern "C" __attribute__((weak)) void __cxa_call_terminate(void* thrown) noexcept {
  if (thrown != nullptr) abi::__cxa_begin_catch(thrown);
  std::terminate();
}
#endif
]])

set(options LINKER:--gc-sections,-z,relro,-z,now)
# conda-forge's compiler would make them look for libraries in its own folder first.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=specs OUTPUT_VARIABLE specs OUTPUT_STRIP_TRAILING_WHITESPACE)
if(IS_ABSOLUTE ${specs})
  file(READ ${specs} rules)
  string(REGEX MATCH "\\*link_command:\n([^\n]+\n)+" rule "${rules}")
  string(REGEX REPLACE "%{!static:-rpath [^}]*}" "" rule "${rule}")
  file(CONFIGURE OUTPUT no-rpath.specs CONTENT "@rule@\n" @ONLY)
  list(APPEND options -specs=${PROJECT_BINARY_DIR}/no-rpath.specs)
endif()
foreach(target ortkit ortkit_cli)
  if(TARGET ${target})
    target_link_options(${target} PRIVATE ${options})
  endif()
endforeach()
