function(result_add_schema target schema)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${schema}.pb-c)
  add_custom_command(
    OUTPUT ${generated}.c ${generated}.h
    COMMAND ${RESULT_PROTOC} --c_out=. -I ${CMAKE_CURRENT_SOURCE_DIR} ${schema}.proto
    DEPENDS ${schema}.proto VERBATIM)
  add_library(${target} STATIC ${generated}.c)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC PkgConfig::result_needs)
  target_compile_options(${target} PRIVATE -w)
endfunction()

result_add_schema(result-schema result)
if(RESULT_CONVERT)
  result_add_schema(result-pprof-schema pprof)
  result_add_schema(result-code-schema code)
endif()
