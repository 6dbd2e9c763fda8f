pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is a program; the other files beside them are what they share.
file(GLOB tests CONFIGURE_DEPENDS unit/test_*.c)
result_sources(fixtures unit)
list(REMOVE_ITEM fixtures ${tests})
add_library(unit-fixtures STATIC ${fixtures})
target_link_libraries(unit-fixtures PUBLIC rcollect-events result-pipeline tools-common result-schema
                                           PkgConfig::zstd PkgConfig::cmocka Threads::Threads)

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit-fixtures)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The programs that ./dev bench measures with.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
foreach(source ${bench_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE result Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()
target_include_directories(task_pair PRIVATE ${PROJECT_SOURCE_DIR}/agent/include)

add_subdirectory(fuzz)
