# Writes files as the C array shipped_files:
#   cmake "-Dfiles=A.xsd;B.xml" -Doutput=FILE.c -P embed.cmake
set(rows "")
foreach(path IN LISTS files)
  cmake_path(GET path STEM name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${digits}")
  string(APPEND rows "    {\"${name}\", \"${text}\"},\n")
endforeach()
file(WRITE ${output}
     "#include \"analysis/xml.h\"\nconst shipped_file shipped_files[] = {\n${rows}    {0}};\n")
