result_sources(common_sources common)
add_library(tools-common STATIC ${common_sources})
target_include_directories(tools-common PUBLIC .)
target_link_libraries(tools-common PUBLIC result-convert result-support m)

# Every folder with a main.c is a tool.
file(GLOB mains CONFIGURE_DEPENDS */main.c)
foreach(main ${mains})
  get_filename_component(folder ${main} DIRECTORY)
  get_filename_component(tool ${folder} NAME)
  result_sources(sources ${tool})
  add_executable(${tool} ${sources})
  target_link_libraries(${tool} PRIVATE tools-common)
  # What only this tool needs.
  include(${tool}/extras.cmake OPTIONAL)
endforeach()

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
target_link_libraries(rreport PRIVATE tools-page)
target_link_libraries(rdiff PRIVATE tools-page)
