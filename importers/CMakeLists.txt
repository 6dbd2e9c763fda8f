# Unwinding, symbols and perf's records: private to libresult-convert and rcollect.
result_sources(pipeline_sources native perf)
add_library(result-pipeline STATIC ${pipeline_sources})
target_include_directories(result-pipeline PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(result-pipeline
  PUBLIC result result-support PkgConfig::libdw
  PRIVATE PkgConfig::zstd PkgConfig::lzma PkgConfig::zlib PkgConfig::libdeflate
          ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

result_sources(importer_sources .)
list(FILTER importer_sources EXCLUDE REGEX "/(native|perf)/[^/]*$")
add_library(result-convert SHARED ${importer_sources})
target_include_directories(result-convert
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(result-convert
  PUBLIC result
  PRIVATE result-pipeline result-exporters pprof-schema PkgConfig::zlib PkgConfig::zstd
          ${CSV_LIBRARY} m)
target_link_options(result-convert PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/libresult/exports.map)
set_target_properties(result-convert PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR})
