# Unwinding, symbols and perf's records: private to libresult-convert and rcollect.
result_sources(pipeline_sources native perf)
add_library(result-pipeline STATIC ${pipeline_sources})
target_include_directories(result-pipeline PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(result-pipeline PUBLIC result result-support PkgConfig::result_convert_needs
                                      PRIVATE ${RESULT_IBERTY})

result_sources(format_sources ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/exporters)
list(REMOVE_ITEM format_sources ${pipeline_sources})
result_add_library(result-convert ALIAS convert
  DESCRIPTION "Imports and exports profiles of perf, pprof and other tools"
  SOURCES ${format_sources}
  BASE result
  HELPERS result-pipeline result-pprof-schema result-support-text result-support ${RESULT_IBERTY}
  NEEDS result_convert_needs)
