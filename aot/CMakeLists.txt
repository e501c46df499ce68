# Works on plans and code sources alone, so it needs no LLVM.
add_library(TilewrightAot OBJECT
            Build.cpp CNames.cpp CSource.cpp Scope.cpp Uses.cpp Variants.cpp)
target_link_libraries(TilewrightAot PRIVATE TilewrightRuntimeHeaders)

# A bundle's functions must not take a name from the public headers.
set(_api_names "")
foreach(header tilewright.h compiler.h)
  set(header "${PROJECT_SOURCE_DIR}/runtime/include/tilewright/${header}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" _text)
  string(REGEX MATCHALL "(tw|TW|TILEWRIGHT)_[A-Za-z0-9_]+" _names "${_text}")
  list(APPEND _api_names ${_names})
endforeach()
list(REMOVE_DUPLICATES _api_names)
list(JOIN _api_names " " _api_names)
set_source_files_properties(CNames.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILEWRIGHT_API_NAMES=\"${_api_names}\"")
