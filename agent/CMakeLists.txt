# It is loaded into other people's programs, so it takes no sanitizer and no library but libc.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

result_sources(sources .)
add_library(result-agent MODULE ${sources})
target_include_directories(result-agent PRIVATE include ${PROJECT_SOURCE_DIR})
# Tail calls keep it out of the program's stacks.
target_compile_options(result-agent PRIVATE -O2 -fno-sanitize=all)
# Its handlers outlive any dlclose, and must not enter the dynamic linker.
target_link_options(result-agent PRIVATE -fno-sanitize=all LINKER:-z,nodelete,-z,now)
target_link_libraries(result-agent PRIVATE -pthread dl rt)

install(TARGETS result-agent LIBRARY DESTINATION ${agent_folder})
install(DIRECTORY include/ TYPE INCLUDE)
