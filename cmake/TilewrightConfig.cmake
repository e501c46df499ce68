# find_package(Tilewright) gives these targets:
#   Tilewright::runtime, Tilewright::runtime_static   launch bundles; no LLVM
#   Tilewright::compiler                              the runtime and the JIT
#   Tilewright::tw                                    the command
#
# and a function that compiles ops when the project is built:
#
#   tilewright_add_ops(<target> FILES <op file, file.py[:op] or library op>...
#                      [NAME <C prefix>] [ARCH <arch>...] [OPS <op>...]
#                      [SET <name=values>...] [TUNING <file>...]
#                      [ARGS <name=value>...] [PYTHON <interpreter>]
#                      [CUBIN] [STATIC_RUNTIME])
#
# It adds NAME.c to <target>, which it makes as a static library if there is
# none, puts NAME.h on its include path, and links it to the runtime. NAME is
# the target's by default. The bundle is in <binary dir>/NAME-bundle.
#
# For ops in Python, ARGS are what `tw aot` takes as --arg, and PYTHON is an
# interpreter that can import tilewright. Only the build needs it.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Tilewright_FOUND FALSE)
  set(Tilewright_NOT_FOUND_MESSAGE "Tilewright needs CMake 3.20 or later")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/TilewrightTargets.cmake")

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

function(tilewright_add_ops target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CUBIN;STATIC_RUNTIME" "NAME;PYTHON"
                        "FILES;ARCH;OPS;SET;TUNING;ARGS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FILES)
    message(FATAL_ERROR "Usage: tilewright_add_ops(<target> FILES <file>... ...)")
  elseif(NOT TARGET Tilewright::tw)
    message(FATAL_ERROR "This Tilewright was installed without its compiler")
  elseif(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "tilewright_add_ops needs C among the project's LANGUAGES")
  endif()
  if(NOT arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}-bundle")
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}-bundle.d")
  set(options --name "${arg_NAME}" -o "${folder}" --depfile "${depfile}")
  if(arg_ARCH)
    list(JOIN arg_ARCH "," archs)
    list(APPEND options --arch "${archs}")
  endif()
  if(arg_CUBIN)
    find_program(TILEWRIGHT_PTXAS ptxas REQUIRED PATH_SUFFIXES bin
                 HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME /usr/local/cuda)
    list(APPEND options --cubin --ptxas "${TILEWRIGHT_PTXAS}")
  endif()
  list(TRANSFORM arg_OPS PREPEND "--op=")
  list(TRANSFORM arg_SET PREPEND "--set=")
  list(TRANSFORM arg_TUNING PREPEND "--tuning=")
  list(TRANSFORM arg_ARGS PREPEND "--arg=")
  set(environment)
  if(arg_PYTHON)
    set(environment "${CMAKE_COMMAND}" -E env "TILEWRIGHT_PYTHON=${arg_PYTHON}")
  endif()

  # Relative paths keep the build's location out of the bundle. The depfile
  # names every file that was read, imports and tuning files included.
  add_custom_command(
    OUTPUT "${folder}/${arg_NAME}.c" "${folder}/${arg_NAME}.h"
    COMMAND ${environment} "$<TARGET_FILE:Tilewright::tw>" aot ${arg_FILES}
            ${options} ${arg_OPS} ${arg_SET} ${arg_TUNING} ${arg_ARGS}
    DEPENDS Tilewright::tw "$<TARGET_FILE:Tilewright::compiler>"
    DEPFILE "${depfile}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the ops of ${target}"
    VERBATIM)

  if(NOT TARGET ${target})
    add_library(${target} STATIC)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  target_sources(${target} PRIVATE "${folder}/${arg_NAME}.c"
                                   "${folder}/${arg_NAME}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  if(arg_STATIC_RUNTIME)
    target_link_libraries(${target} PUBLIC Tilewright::runtime_static)
  else()
    target_link_libraries(${target} PUBLIC Tilewright::runtime)
  endif()
endfunction()

cmake_policy(POP)
