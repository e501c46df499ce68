# Writes FILES, which are in FOLDER, to OUTPUT as C++ initializers: {"name", "text"}.

set(entries "")
foreach(path IN LISTS FILES)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${FOLDER}" OUTPUT_VARIABLE name)
  cmake_path(REMOVE_EXTENSION name)
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"mlir(${text})mlir\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
