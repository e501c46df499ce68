# MLIR and LLVM 22, linked statically, and the helper that builds on them.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# Debian's MLIR targets name the shared LLVM. That library is 150 MB, and would
# clash with another LLVM in the process, so they get its components instead.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(libraries)
    list(TRANSFORM libraries REPLACE "^LLVM$" LLVMSupport)
    set_target_properties(${target} PROPERTIES
                          INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endforeach()

add_library(TilewrightMlirHeaders INTERFACE)
target_include_directories(TilewrightMlirHeaders SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} "${PROJECT_BINARY_DIR}")

# Everything that TableGen and other generators write; linters depend on it.
add_custom_target(TilewrightGenerated)

# tilewright_tablegen(SOURCE OUTPUT OPTION...) runs mlir-tblgen.
function(tilewright_tablegen source output)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(${output} ${ARGN} -I${PROJECT_SOURCE_DIR} -I${MLIR_INCLUDE_DIRS})
  string(MAKE_C_IDENTIFIER "Generate${output}" target)
  add_custom_target(${target} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_dependencies(TilewrightGenerated ${target})
endfunction()

# tilewright_embed(NAME FOLDER FILES...) writes the text of op files to NAME.inc.
function(tilewright_embed name folder)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake")
  add_custom_command(OUTPUT ${name}.inc
    COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" "-DFOLDER=${folder}"
            -DOUTPUT=${name}.inc -P "${script}"
    DEPENDS ${ARGN} "${script}"
    VERBATIM)
  add_custom_target(Generate${name} DEPENDS ${name}.inc)
  add_dependencies(TilewrightGenerated Generate${name})
endfunction()

# tilewright_compiler_library(NAME SOURCES ... LINK ...) makes a static library
# that shares the precompiled dialect header.
function(tilewright_compiler_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC TilewrightMlirHeaders ${arg_LINK})
  add_dependencies(${name} TilewrightGenerated)
  # The compiler's time goes into LLVM, which is already optimized.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
  if(name STREQUAL TilewrightDialect)
    target_precompile_headers(${name} PRIVATE
                              "${PROJECT_SOURCE_DIR}/dialect/Tile.h")
  else()
    target_precompile_headers(${name} REUSE_FROM TilewrightDialect)
  endif()
endfunction()
