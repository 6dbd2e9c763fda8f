# find_package(result) defines result::result and result::convert, which are shared libraries, and
# result::result_static and result::convert_static. The components are `result` and `convert`.
include("${CMAKE_CURRENT_LIST_DIR}/result-targets.cmake")

foreach(_result_component IN LISTS result_FIND_COMPONENTS)
  if(TARGET result::${_result_component})
    set(result_${_result_component}_FOUND TRUE)
  elseif(result_FIND_REQUIRED_${_result_component})
    set(result_FOUND FALSE)
    set(result_NOT_FOUND_MESSAGE "This installation has no component ${_result_component}")
  endif()
endforeach()
