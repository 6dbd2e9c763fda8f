target_link_libraries(${tool} PRIVATE PkgConfig::libxml2)
include(${CMAKE_CURRENT_LIST_DIR}/page.cmake OPTIONAL)
