# find_package(result) defines result::result and result::convert, which are shared libraries, and
# result::result_static and result::convert_static. The components are `result` and `convert`.

# Where /lib is a link to /usr/lib, the way to the headers starts from the latter.
get_filename_component(_result_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_result_folder}/result-targets.cmake")

foreach(_result_component IN LISTS result_FIND_COMPONENTS)
  if(TARGET result::${_result_component})
    set(result_${_result_component}_FOUND TRUE)
  elseif(result_FIND_REQUIRED_${_result_component})
    set(result_FOUND FALSE)
    set(result_NOT_FOUND_MESSAGE "This installation has no component ${_result_component}")
  endif()
endforeach()
