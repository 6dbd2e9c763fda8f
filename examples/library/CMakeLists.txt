# A project that uses libresult. It takes an installed copy, or with -DLIBRESULT_GIT=URL builds one.
cmake_minimum_required(VERSION 3.21)
project(library_examples LANGUAGES C)

if(LIBRESULT_GIT)
  include(FetchContent)
  FetchContent_Declare(result GIT_REPOSITORY ${LIBRESULT_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(result)
elseif(NOT TARGET result::result)
  find_package(result 1.0 REQUIRED)
endif()

add_executable(write_profile write_profile.c)
target_link_libraries(write_profile PRIVATE result::result)

foreach(name top_ten convert_in_memory cancel_import name_addresses)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE result::convert)
endforeach()

add_executable(list_sums list_sums.c)
target_link_libraries(list_sums PRIVATE result::result)
