# The targets call importers directly, so they take libresult-convert's objects, not its exports.
set(rcollect ${PROJECT_SOURCE_DIR}/tools/rcollect)
file(GLOB target_sources CONFIGURE_DEPENDS *.c ${rcollect}/agent_*.c ${rcollect}/timer_*.c
                                           ${rcollect}/notes.c)
list(FILTER target_sources EXCLUDE REGEX "/(fuzzer|replay)\\.c$")
add_library(fuzz-targets STATIC ${target_sources} ../unit/forge.c $<TARGET_OBJECTS:result-convert>)
get_target_property(convert_libraries result-convert LINK_LIBRARIES)
target_link_libraries(fuzz-targets PUBLIC ${convert_libraries} tools-analysis rcollect-events)
target_compile_definitions(fuzz-targets PRIVATE LIBDIR_FROM_BINDIR="../../lib")
add_dependencies(fuzz-targets result-agent)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz-targets)
file(GLOB findings CONFIGURE_DEPENDS findings/*/*)
add_test(NAME fuzz_findings COMMAND replay ${findings})
set_tests_properties(fuzz_findings PROPERTIES TIMEOUT 120)

# Without libFuzzer it is only compiled, which keeps it in step and lets lint see it.
add_library(fuzzer-entry OBJECT fuzzer.c)
target_link_libraries(fuzzer-entry PUBLIC fuzz-targets)
if(RESULT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer-entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
