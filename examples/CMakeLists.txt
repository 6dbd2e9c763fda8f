set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

# Programs to record.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/agent/include)
  target_link_libraries(${name} PRIVATE -pthread dl)
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer)
endforeach()

add_subdirectory(library)
