# The cache is shared with a parent project, so every name here has our prefix.
find_package(PkgConfig REQUIRED)
find_program(RESULT_PROTOC protoc-c REQUIRED)
find_path(RESULT_XXHASH_DIR xxhash.h REQUIRED)

# result_find(NAME MODULES name... FLAGS flag...): the target PkgConfig::NAME, and the linker flags
# NAME_LDFLAGS and NAME_STATIC_LDFLAGS. FLAGS are for what pkg-config does not know.
function(result_find name)
  cmake_parse_arguments(PARSE_ARGV 1 needed "" "" "MODULES;FLAGS")
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${needed_MODULES})
  target_link_libraries(PkgConfig::${name} INTERFACE ${needed_FLAGS})
  # Debian's libxml2 names ICU, but not the C++ library that ICU needs.
  if(-licuuc IN_LIST ${name}_STATIC_LDFLAGS)
    list(APPEND ${name}_STATIC_LDFLAGS -lstdc++)
  endif()
  # yajl gives its archive a name of its own.
  list(TRANSFORM ${name}_STATIC_LDFLAGS REPLACE "^-lyajl$" -lyajl_s)
  list(TRANSFORM CMAKE_C_IMPLICIT_LINK_DIRECTORIES PREPEND -L OUTPUT_VARIABLE implicit)
  foreach(flags ${name}_LDFLAGS ${name}_STATIC_LDFLAGS)
    list(APPEND ${flags} ${needed_FLAGS})
    list(REMOVE_ITEM ${flags} ${implicit} "")
    set(${flags} ${${flags}} PARENT_SCOPE)
  endforeach()
endfunction()

result_find(result_needs MODULES libprotobuf-c libzstd FLAGS -lm -pthread)

if(RESULT_CONVERT)
  find_library(RESULT_IBERTY iberty REQUIRED)
  find_library(RESULT_CSV csv REQUIRED)
  cmake_path(GET RESULT_CSV PARENT_PATH csv_folder)
  result_find(result_convert_needs
              MODULES libdw libelf libxml-2.0 json-c libprotobuf-c libzstd libdeflate liblzma zlib
                      libpcre2-8 libtraceevent sqlite3 yajl
              FLAGS -L${csv_folder} -lcsv -ldl -lm -pthread)
endif()
