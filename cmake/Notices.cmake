# The licences of other projects' code that ends up in our binaries. Their texts
# come from the packages that the build uses.

set(TILEWRIGHT_NOTICES "${PROJECT_BINARY_DIR}/notices")
file(MAKE_DIRECTORY "${TILEWRIGHT_NOTICES}")

# tilewright_notice(NAME PATTERN... [AFTER TEXT] [BEFORE TEXT]) writes NAME.txt, from
# the first file that a pattern finds, or from the part of it between two texts.
function(tilewright_notice name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "AFTER;BEFORE" "")
  set(text "")
  foreach(pattern IN LISTS arg_UNPARSED_ARGUMENTS)
    file(GLOB found "${pattern}")
    if(found)
      list(GET found 0 path)
      file(READ "${path}" text)
      break()
    endif()
  endforeach()
  if(arg_AFTER)
    string(REGEX MATCH "${arg_AFTER}(.*)" text "${text}")
    set(text "${CMAKE_MATCH_1}")
  endif()
  if(arg_BEFORE)
    string(FIND "${text}" "${arg_BEFORE}" end)
    string(SUBSTRING "${text}" 0 ${end} text)
  endif()
  if(text STREQUAL "")
    message(STATUS "Found no licence for ${name}; add it before you distribute this")
    return()
  endif()

  # Debian names this licence where others quote it.
  set(apache /usr/share/common-licenses/Apache-2.0)
  if(text MATCHES "${apache}" AND EXISTS "${apache}")
    file(READ "${apache}" whole)
    string(APPEND text "\n${whole}")
  endif()
  file(WRITE "${TILEWRIGHT_NOTICES}/${name}.txt" "${text}")
endfunction()

function(tilewright_library_notices)
  set(debian /usr/share/doc)
  tilewright_notice(nlohmann-json ${debian}/nlohmann-json3-dev/copyright)
  tilewright_notice(xxHash ${debian}/libxxhash-dev/copyright)
  if(NOT TILEWRIGHT_COMPILER)
    return()
  endif()
  tilewright_notice(CLI11 ${debian}/libcli11-dev/copyright)
  tilewright_notice(LLVM-and-MLIR ${debian}/llvm-${LLVM_VERSION_MAJOR}-dev/copyright)
  # LLVM links to it, and a wheel takes a copy along.
  tilewright_notice(zstd ${debian}/libzstd-dev/copyright)

  # libdevice is in nvvm/libdevice, of a toolkit or of NVIDIA's Python package.
  get_filename_component(cuda "${TILEWRIGHT_LIBDEVICE}/../../.." ABSOLUTE)
  set(licence "nvidia_nvvm-*.dist-info/licenses/License.txt")
  tilewright_notice(libdevice "${cuda}/EULA.txt" "${cuda}/../../${licence}"
                    "${cuda}/*/${licence}" ${debian}/*nvvm*/copyright)
endfunction()

# Takes the folders of the Python packages.
function(tilewright_binding_notices nanobind jaxlib)
  tilewright_notice(nanobind "${nanobind}-*.dist-info/licenses/LICENSE")
  tilewright_notice(robin-map "${nanobind}/ext/robin_map/include/tsl/robin_map.h"
                    BEFORE "#ifndef")
  # jaxlib's file has a section for each project. XLA is a part of TensorFlow.
  set(sections "${jaxlib}-*.dist-info/licenses/LICENSE.txt")
  set(next BEFORE "\nLicense for ")
  tilewright_notice(DLPack "${sections}" AFTER "License for DLPack:\n" ${next})
  tilewright_notice(XLA "${sections}" AFTER "License for TensorFlow:\n" ${next})
endfunction()
