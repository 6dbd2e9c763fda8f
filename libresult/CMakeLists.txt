result_sources(sources .)
result_add_library(result ALIAS result
  DESCRIPTION "Writes, reads, aggregates, merges and compares profiles"
  SOURCES ${sources}
  HELPERS result-schema result-support
  NEEDS result_needs)
# The internal headers compile only with this folder on the path, which no other target has.
target_include_directories(result-objects PRIVATE .)
