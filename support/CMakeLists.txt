# Containers and file plumbing that every part links privately. No part of the public interface.
result_sources(sources .)
set(text_formats "/(csv|json|utf8)\\.c$")
set(text_sources ${sources})
list(FILTER text_sources INCLUDE REGEX ${text_formats})
list(FILTER sources EXCLUDE REGEX ${text_formats})
add_library(result-support STATIC ${sources})
target_include_directories(result-support
                           PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/libresult/include
                           PRIVATE ${RESULT_XXHASH_DIR})
target_link_libraries(result-support PRIVATE PkgConfig::result_needs)

# The part of it that the core does without.
if(RESULT_CONVERT)
  add_library(result-support-text STATIC ${text_sources})
  target_link_libraries(result-support-text PUBLIC result-support PkgConfig::result_convert_needs)
endif()
