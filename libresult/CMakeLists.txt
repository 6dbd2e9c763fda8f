# Containers and file plumbing that every part links privately. No part of the public interface.
result_sources(support_sources support)
set(text_formats "/support/(csv|json)\\.c$")
set(text_sources ${support_sources})
list(FILTER text_sources INCLUDE REGEX ${text_formats})
list(FILTER support_sources EXCLUDE REGEX ${text_formats})
add_library(result-support STATIC ${support_sources})
target_include_directories(result-support PUBLIC . include PRIVATE ${RESULT_XXHASH_DIR})
target_link_libraries(result-support PRIVATE PkgConfig::result_needs)

# The part of it that the core does without.
if(RESULT_CONVERT)
  add_library(result-support-text STATIC ${text_sources})
  target_link_libraries(result-support-text PUBLIC result-support PkgConfig::result_convert_needs)
endif()

result_sources(core_sources model file analysis merge)
result_add_library(result ALIAS result
  DESCRIPTION "Writes, reads, aggregates, merges and compares profiles"
  SOURCES ${core_sources}
  HELPERS result-schema result-support
  NEEDS result_needs)
