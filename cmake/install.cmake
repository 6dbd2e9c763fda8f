# What belongs to no one target: the CMake package, data and the manual.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/result)
write_basic_package_version_file(result-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT result-targets NAMESPACE result:: DESTINATION ${package_folder})
install(FILES cmake/result-config.cmake ${PROJECT_BINARY_DIR}/result-config-version.cmake
        DESTINATION ${package_folder})

set(data_folder ${CMAKE_INSTALL_DATADIR}/libresult)
install(FILES proto/result.proto proto/code.proto DESTINATION ${data_folder})
if(RESULT_TOOLS)
  install(DIRECTORY analyses spark DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS
          PATTERN __pycache__ EXCLUDE)
endif()

set(manual_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/libresult)
install(FILES README.md DESTINATION ${manual_folder})
install(DIRECTORY docs DESTINATION ${manual_folder})
install(DIRECTORY examples DESTINATION ${manual_folder} FILES_MATCHING PATTERN *.c
        PATTERN *.service)
install(FILES examples/library/CMakeLists.txt examples/library/Makefile
        DESTINATION ${manual_folder}/examples/library)
