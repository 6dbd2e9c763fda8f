# Puts one page's template together, and writes it as a C array:
#   cmake -Dname=report -Dversion=1.0 -Doutput=FILE.c -P embed.cmake
#
# The modules become one script, in which they share their top-level names. So imports are
# dropped, and main.js, the only one that runs anything, comes last.
set(here ${CMAKE_CURRENT_LIST_DIR})
file(GLOB styles ${here}/style/*.css)
file(GLOB shared_modules ${here}/script/*.js)
file(GLOB own_modules ${here}/script/${name}/*.js)
list(FILTER shared_modules EXCLUDE REGEX "/types\\.js$")
list(FILTER own_modules EXCLUDE REGEX "/(types|main)\\.js$")

function(concatenate variable)
  set(whole "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND whole "${text}\n")
  endforeach()
  set(${variable} "${whole}" PARENT_SCOPE)
endfunction()

concatenate(style ${styles})
concatenate(script ${shared_modules} ${own_modules} ${here}/script/${name}/main.js)
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")

file(READ ${here}/page.html html)
string(CONFIGURE "${html}" html @ONLY)
string(HEX "${html}" digits)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${digits}")
file(WRITE ${output} "const unsigned char page_${name}_template[] = {\n${bytes}0};\n")
