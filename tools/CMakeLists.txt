result_sources(common_sources common)
add_library(tools-common STATIC ${common_sources})
target_include_directories(tools-common PUBLIC .)
target_link_libraries(tools-common PUBLIC result-convert result-support PkgConfig::json_c m)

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
