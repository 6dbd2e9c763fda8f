# Reads analyses and works out their metrics. The files of analyses/ are compiled in.
include_guard(GLOBAL)

file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/analyses/*.xml)
set(table "")
foreach(path ${PROJECT_SOURCE_DIR}/analyses/analysis.xsd ${shipped})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  get_filename_component(stem ${path} NAME_WE)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND table "    {\"${stem}\", \"${escaped}\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_analyses.c @ONLY CONTENT
     "#include \"analysis/xml.h\"\nconst shipped_file shipped_files[] = {\n@table@    {0}};\n")

result_sources(analysis_sources ${CMAKE_CURRENT_LIST_DIR})
add_library(tools-analysis STATIC ${analysis_sources} ${CMAKE_CURRENT_BINARY_DIR}/shipped_analyses.c)
target_link_libraries(tools-analysis PUBLIC tools-common PkgConfig::libxml2)
