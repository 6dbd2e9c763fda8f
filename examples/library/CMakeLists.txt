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

add_executable(top_ten top_ten.c)
target_link_libraries(top_ten PRIVATE result::convert)

add_executable(list_sums list_sums.c)
target_link_libraries(list_sums PRIVATE result::result)
