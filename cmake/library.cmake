# Sets `variable` to the C files below the given folders, so that a new file needs no entry.
function(result_sources variable)
  list(TRANSFORM ARGN APPEND /*.c)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Sets `variable` to the way from one install folder to another, which survives a move of both.
function(result_install_path variable from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE path)
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

# Gives a target one run path for the build folder and the installation. With two, CMake would leave
# an empty entry in the first, and the loader would search the current folder.
function(result_set_run_path target)
  set(folders ${ARGN} ${CMAKE_INSTALL_RPATH})
  list(REMOVE_DUPLICATES folders)
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH ${folders})
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_SKIP_INSTALL_RPATH)
    set_property(TARGET ${target} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()

# Links objects and what they use of some archives into one object, in which all but the public
# names are local. So no name of ours, of libiberty or of protoc-c can clash with a program's own.
function(result_fold output objects)
  set(archives)
  foreach(archive ${ARGN})
    if(TARGET ${archive})
      set(archive $<TARGET_FILE:${archive}>)
    endif()
    list(APPEND archives ${archive})
  endforeach()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--force-group-allocation -o ${output}
            $<TARGET_OBJECTS:${objects}> ${archives}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=res_* ${output}
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> ${ARGN}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(result_install_pkg_config name description requires private_flags)
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  result_install_path(to_headers ${folder} ${CMAKE_INSTALL_INCLUDEDIR})
  list(JOIN private_flags " " private_flags)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${folder})
endfunction()

# Compiles SOURCES once, for the shared library result::ALIAS and the static result::ALIAS_static.
# The current folder holds its include/ and exports.map.
#   BASE     the public library that it builds on
#   HELPERS  private static libraries that become part of it, users first
#   NEEDS    the system's libraries, as result_find() names them
function(result_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "ALIAS;DESCRIPTION;BASE;NEEDS" "SOURCES;HELPERS")
  set(headers $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

  add_library(${name}-objects OBJECT ${its_SOURCES})
  target_link_libraries(${name}-objects PUBLIC ${its_HELPERS} PkgConfig::${its_NEEDS})

  add_library(${name} SHARED)
  target_link_libraries(${name} PUBLIC ${its_BASE} PRIVATE ${name}-objects)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${its_ALIAS} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS ${exports})
  add_library(result::${its_ALIAS} ALIAS ${name})

  result_fold(${name}.o ${name}-objects ${its_HELPERS})
  add_library(${name}-static STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set_target_properties(${name}-static PROPERTIES
    EXPORT_NAME ${its_ALIAS}_static OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  if(its_BASE)
    target_link_libraries(${name}-static INTERFACE ${its_BASE}-static)
    result_set_run_path(${name} $ORIGIN)
  endif()
  target_link_libraries(${name}-static INTERFACE ${${its_NEEDS}_LDFLAGS})
  add_library(result::${its_ALIAS}_static ALIAS ${name}-static)

  foreach(target ${name} ${name}-static ${name}-objects)
    target_include_directories(${target} PUBLIC ${headers})
  endforeach()
  install(TARGETS ${name} ${name}-static EXPORT result-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/ TYPE INCLUDE)
  result_install_pkg_config(${name} "${its_DESCRIPTION}" "${its_BASE}"
                            "${${its_NEEDS}_STATIC_LDFLAGS}")
endfunction()
