foreach(schema result pprof)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${schema}.pb-c)
  add_custom_command(
    OUTPUT ${generated}.c ${generated}.h
    COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} -I ${CMAKE_CURRENT_SOURCE_DIR}
            ${schema}.proto
    DEPENDS ${schema}.proto)
  add_library(${schema}-schema STATIC ${generated}.c)
  target_include_directories(${schema}-schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${schema}-schema PUBLIC PkgConfig::protobuf_c)
  target_compile_options(${schema}-schema PRIVATE -w)
endforeach()
