pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Like bin, this folder is beside lib, so that the collector finds its agent from here too.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Each test_*.c is a program; the other files beside them are what they share.
file(GLOB tests CONFIGURE_DEPENDS unit/test_*.c)
result_sources(fixtures unit)
list(REMOVE_ITEM fixtures ${tests})
add_library(unit-fixtures STATIC ${fixtures})
target_link_libraries(unit-fixtures PUBLIC tools-collector result-schema PkgConfig::cmocka)
target_sources(unit-fixtures INTERFACE no_cache.c)

foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit-fixtures)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(write_golden golden/write.c)
target_link_libraries(write_golden PRIVATE unit-fixtures result-code-schema)

# The programs that ./dev bench measures with.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
foreach(source ${bench_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/agent/include)
  target_link_libraries(${name} PRIVATE result -pthread dl)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()

add_subdirectory(fuzz)
