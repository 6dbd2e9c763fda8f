cmake_minimum_required(VERSION 3.18)
project(result VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "A profile file format, its library and its tools")

option(RESULT_WERROR "Treat warnings as errors" OFF)
option(RESULT_TESTS "Build the unit tests, which need cmocka" OFF)
set(RESULT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/helpers.cmake)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 RESULT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wvla -Wno-missing-field-initializers
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${RESULT_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed)
if(RESULT_SANITIZE)
  add_compile_options(-fsanitize=${RESULT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RESULT_SANITIZE})
endif()

add_subdirectory(proto)
add_subdirectory(libresult)
add_subdirectory(exporters)
add_subdirectory(importers)
add_subdirectory(tools)
add_subdirectory(agent)
add_subdirectory(examples)
if(RESULT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
