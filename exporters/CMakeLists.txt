result_sources(exporter_sources .)
add_library(result-exporters STATIC ${exporter_sources})
target_include_directories(result-exporters PUBLIC ${PROJECT_SOURCE_DIR}
                                                   ${PROJECT_SOURCE_DIR}/importers/include)
target_link_libraries(result-exporters PRIVATE result result-support pprof-schema PkgConfig::zlib
                                               PkgConfig::libxml2 m)
