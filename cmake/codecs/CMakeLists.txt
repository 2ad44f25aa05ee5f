# zlib, libpng and libjpeg-turbo as static libraries, for a target that has no packages of them.
# scripts/install_deps.py builds this once, with their sources in SOURCES.
cmake_minimum_required(VERSION 3.22)
project(codecs LANGUAGES C)
set(CMAKE_C_FLAGS "-O2 -w")

set(zlib ${SOURCES}/libz-sys/src/zlib)
file(GLOB sources ${zlib}/*.c)
list(FILTER sources EXCLUDE REGEX "/gz[a-z]*\\.c$")
add_library(z STATIC ${sources})
target_include_directories(z PUBLIC ${zlib})

set(png ${SOURCES}/libpng-src/libpng)
configure_file(${png}/scripts/pnglibconf.h.prebuilt pnglibconf.h COPYONLY)
file(GLOB sources ${png}/png*.c)
list(FILTER sources EXCLUDE REGEX "/pngtest\\.c$")
add_library(png16 STATIC ${sources})
target_include_directories(png16 PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(png16 PRIVATE z)

# libjpeg-turbo refuses to be a subdirectory. Its vector code needs NASM, and decodes to the same pixels.
include(ExternalProject)
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(jpeg ${SOURCES}/turbojpeg-sys/libjpeg-turbo)
set(built ${PROJECT_BINARY_DIR}/jpeg)
ExternalProject_Add(jpeg SOURCE_DIR ${jpeg} BINARY_DIR ${built} INSTALL_COMMAND ""
  CMAKE_ARGS --toolchain=${CMAKE_TOOLCHAIN_FILE} --log-level=ERROR "-DCMAKE_C_FLAGS_RELEASE=-O2 -w"
             -DCMAKE_INSTALL_PREFIX=${built} -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel ${cores} --target jpeg-static)

install(TARGETS z png16 DESTINATION lib)
install(FILES ${built}/libjpeg.a DESTINATION lib)
install(FILES ${zlib}/zlib.h ${zlib}/zconf.h ${png}/png.h ${png}/pngconf.h ${PROJECT_BINARY_DIR}/pnglibconf.h
              ${jpeg}/src/jpeglib.h ${jpeg}/src/jerror.h ${jpeg}/src/jmorecfg.h ${built}/jconfig.h DESTINATION include)
