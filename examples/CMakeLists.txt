foreach(example matrix polling short_function)
  add_executable(${example} ${example}.c)
  target_include_directories(${example} PRIVATE ${PROJECT_SOURCE_DIR}/agent/include)
  target_link_libraries(${example} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${example} PRIVATE -O2 -g -fomit-frame-pointer)
  set_target_properties(${example} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
