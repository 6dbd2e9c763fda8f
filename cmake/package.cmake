# `cpack` makes one Debian package of all that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libresult)
set(CPACK_PACKAGE_CONTACT "The libresult project" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profile file format, with its C library and tools")
set(CPACK_PACKAGE_DESCRIPTION "\
rcollect records where a program spends its time, in a file that needs no
binary afterwards. rreport shows it, rconvert exchanges it with perf, pprof and
others, rmerge averages runs, and rdiff tells a change from noise.

The package also holds libresult and libresult-convert, with their headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/package_files.cmake)
set(CPACK_OBJCOPY ${CMAKE_OBJCOPY})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack's own shlibs file would take the agent for a public library.
file(CONFIGURE OUTPUT debian/shlibs CONTENT "\
libresult ${PROJECT_VERSION_MAJOR} libresult (>= ${PROJECT_VERSION})
libresult-convert ${PROJECT_VERSION_MAJOR} libresult (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs
                                       ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(RESULT_TOOLS)
  # librsync's tool has the same name as ours.
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS rdiff)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS llvm-runtime)
# What completion, --debuginfod and static linking need.
set(suggested bash-completion libdebuginfod1 libbz2-dev libcsv-dev libdeflate-dev libdw-dev
              libjson-c-dev libpcre2-dev libprotobuf-c-dev libsqlite3-dev libtraceevent-dev
              libxml2-dev libyajl-dev libzstd-dev)
list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
