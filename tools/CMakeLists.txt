result_sources(common_sources common)
add_library(tools-common STATIC ${common_sources})
target_include_directories(tools-common PUBLIC .)
target_link_libraries(tools-common PUBLIC result-convert result-support-text result-code-schema)

# Reads analyses and works out their metrics. The files of analyses/ are compiled in.
result_sources(analysis_sources analysis)
file(GLOB analyses CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/analyses/*.xml)
list(PREPEND analyses ${PROJECT_SOURCE_DIR}/analyses/analysis.xsd)
add_custom_command(OUTPUT shipped_analyses.c
                   COMMAND ${CMAKE_COMMAND} "-Dfiles=${analyses}" -Doutput=shipped_analyses.c
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/analysis/embed.cmake
                   DEPENDS ${analyses} analysis/embed.cmake VERBATIM)
add_library(tools-analysis STATIC ${analysis_sources} shipped_analyses.c)
target_link_libraries(tools-analysis PUBLIC tools-common)

# The HTML pages. Their script and style become C arrays.
result_sources(page_sources page)
file(GLOB_RECURSE page_parts CONFIGURE_DEPENDS page/*.js page/*.css page/*.html)
foreach(page report diff)
  set(template ${CMAKE_CURRENT_BINARY_DIR}/page_${page}_template.c)
  add_custom_command(OUTPUT ${template}
                     COMMAND ${CMAKE_COMMAND} -Dname=${page} -Dversion=${PROJECT_VERSION}
                             -Doutput=${template} -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
                     DEPENDS ${page_parts} page/embed.cmake VERBATIM)
  list(APPEND page_sources ${template})
endforeach()
add_library(tools-page STATIC ${page_sources})
target_link_libraries(tools-page PUBLIC tools-common)

# The names of the system calls that threads wait in.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define __NR_[a-z0-9_]+" system_calls "${macros}")
list(FILTER system_calls EXCLUDE REGEX "_syscalls$|arch_specific")
list(TRANSFORM system_calls REPLACE "define __NR_(.*)" "[__NR_\\1] = \"\\1\"")
list(JOIN system_calls ",\n        " system_calls)
configure_file(rcollect/wall/system_calls.c.in system_calls.c @ONLY)

# All of rcollect but its main(), so that unit tests and fuzzers can call it.
result_sources(collector_sources rcollect)
list(FILTER collector_sources EXCLUDE REGEX "/main\\.c$")
add_library(tools-collector STATIC ${collector_sources} system_calls.c)
target_link_libraries(tools-collector PUBLIC tools-analysis result-capture)
add_dependencies(tools-collector result-agent)
result_install_path(to_agent ${CMAKE_INSTALL_BINDIR} ${agent_folder})
set_source_files_properties(rcollect/agent/memory.c
                            PROPERTIES COMPILE_DEFINITIONS INSTALLED_AGENT_FOLDER="${to_agent}")

function(add_man_page name summary)
  set(help ${CMAKE_CURRENT_SOURCE_DIR}/help)
  add_custom_command(
    OUTPUT ${name}.1
    COMMAND ${name} --help | awk -v tool=${name} -v summary=${summary} -v version=${PROJECT_VERSION}
                                 -f ${help}/man_page.awk > ${name}.1
    COMMAND cat ${help}/ending.man >> ${name}.1
    DEPENDS ${name} help/man_page.awk help/ending.man VERBATIM)
  add_custom_target(${name}-man ALL DEPENDS ${name}.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()

# add_tool(NAME SUMMARY LIBRARY...)
function(add_tool name summary)
  result_sources(sources ${name})
  list(REMOVE_ITEM sources ${collector_sources})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  result_install_path(to_libraries ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})
  result_set_run_path(${name} $ORIGIN/${to_libraries} $ORIGIN/../lib)
  install(TARGETS ${name})
  install(FILES help/completion.bash RENAME ${name}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # A man page is made by running the tool.
  if(NOT RESULT_SANITIZE AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    add_man_page(${name} ${summary})
  endif()
endfunction()

add_tool(rcollect "record a profile of a command, a process or the machine" tools-collector)
add_tool(rconvert "turn a profile into another format" tools-common)
add_tool(rmerge "join the runs of many profiles in one result" tools-common)
add_tool(rreport "show a profile" tools-page tools-analysis)
add_tool(rdiff "compare two sets of runs, and tell changes from noise" tools-page)
