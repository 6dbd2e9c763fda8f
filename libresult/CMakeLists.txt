# Containers and file plumbing that every part links privately. No part of the public interface.
result_sources(support_sources support)
add_library(result-support STATIC ${support_sources})
target_include_directories(result-support PUBLIC . include PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(result-support PRIVATE PkgConfig::protobuf_c PkgConfig::json_c ${CSV_LIBRARY})

result_sources(core_sources model file analysis merge)
add_library(result SHARED ${core_sources})
target_include_directories(result PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(result PRIVATE result-support result-schema PkgConfig::zstd m)
target_link_options(result PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(result PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
