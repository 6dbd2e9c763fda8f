result_sources(sources ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/importers
               ${PROJECT_SOURCE_DIR}/exporters ${PROJECT_SOURCE_DIR}/format_support)
result_add_library(result-convert ALIAS convert
  DESCRIPTION "Imports and exports profiles of perf, pprof and other tools"
  SOURCES ${sources}
  BASE result
  HELPERS result-capture result-pprof-schema result-code-schema result-support-text result-support
          ${RESULT_IBERTY}
  NEEDS result_convert_needs)
