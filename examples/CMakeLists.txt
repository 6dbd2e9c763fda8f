add_executable(matrix matrix.c)
target_link_libraries(matrix PRIVATE Threads::Threads)
target_compile_options(matrix PRIVATE -O2 -g -fomit-frame-pointer)
set_target_properties(matrix PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
