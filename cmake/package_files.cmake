# cpack runs this on the staged files, to make them as Debian wants them.
file(GLOB_RECURSE pages ${CPACK_TEMPORARY_DIRECTORY}/*.1)
list(FILTER pages INCLUDE REGEX /man1/)
foreach(page ${pages})
  execute_process(COMMAND gzip -9 --no-name ${page} COMMAND_ERROR_IS_FATAL ANY)
endforeach()

file(GLOB_RECURSE archives ${CPACK_TEMPORARY_DIRECTORY}/*.a)
foreach(archive ${archives})
  execute_process(COMMAND ${CPACK_OBJCOPY} --strip-debug --remove-section=.comment ${archive}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
