# Private to libresult-convert and rcollect.
result_sources(sources .)
add_library(result-capture STATIC ${sources})
target_link_libraries(result-capture PUBLIC result result-support PkgConfig::result_convert_needs
                                     PRIVATE result-code-schema ${RESULT_IBERTY})
target_include_directories(result-capture SYSTEM PRIVATE ${RESULT_XXHASH_DIR})
