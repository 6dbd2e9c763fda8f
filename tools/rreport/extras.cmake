target_link_libraries(${tool} PRIVATE PkgConfig::libxml2)
