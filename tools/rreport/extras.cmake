target_link_libraries(${tool} PRIVATE tools-analysis PkgConfig::libxml2)
