# The targets call importers directly, so they take libresult-convert's objects, not its exports.
file(GLOB target_sources CONFIGURE_DEPENDS *.c)
list(FILTER target_sources EXCLUDE REGEX "/(fuzzer|replay)\\.c$")
add_library(fuzz-targets STATIC ${target_sources} ../unit/forge.c
            ../../tools/rreport/disassembler.c ../../tools/rreport/instructions.c)
target_link_libraries(fuzz-targets PUBLIC result-convert-objects tools-collector result-schema)

add_executable(replay replay.c ../no_cache.c)
target_link_libraries(replay PRIVATE fuzz-targets)
file(GLOB findings CONFIGURE_DEPENDS findings/*/*)
add_test(NAME fuzz_findings COMMAND replay ${findings})
set_tests_properties(fuzz_findings PROPERTIES TIMEOUT 120)

# Without libFuzzer it is only compiled, which keeps it in step and lets lint see it.
add_library(fuzzer-entry OBJECT fuzzer.c)
target_link_libraries(fuzzer-entry PUBLIC fuzz-targets)
if(RESULT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer ../no_cache.c)
  target_link_libraries(fuzzer PRIVATE fuzzer-entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
