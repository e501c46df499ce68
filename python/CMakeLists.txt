# The Python package, importable from <build>/python and installed as the
# component "python". This folder also configures on its own, to build the
# binding for another Python against a library that is already built:
#
#   cmake -S python -B build-py -DPython_EXECUTABLE=... \
#         -DTILEWRIGHT_LIBRARY=build/lib/libtilewright.so

cmake_minimum_required(VERSION 3.22)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
  project(TilewrightPython LANGUAGES CXX)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
  set(TILEWRIGHT_LIBRARY "" CACHE FILEPATH "A built libtilewright.so")
  if(NOT EXISTS "${TILEWRIGHT_LIBRARY}")
    message(FATAL_ERROR "Set TILEWRIGHT_LIBRARY to a built libtilewright.so")
  endif()
  add_library(tilewright SHARED IMPORTED)
  set_target_properties(tilewright PROPERTIES
                        IMPORTED_LOCATION "${TILEWRIGHT_LIBRARY}")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Sets `result` to the folder of a Python package, without importing it.
function(tilewright_find_python_package result name)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

set(package "${PROJECT_BINARY_DIR}/python/tilewright")

# STABLE_ABI takes effect from Python 3.12.
nanobind_add_module(tilewright_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  binding/Arguments.cpp
  binding/Call.cpp
  binding/Framework.cpp
  binding/Module.cpp
  binding/Tensor.cpp
  binding/Torch.cpp
  binding/Variants.cpp
  binding/Xla.cpp
  binding/XlaCall.cpp
  binding/XlaHandler.cpp)
target_compile_features(tilewright_python PRIVATE cxx_std_20)
target_include_directories(tilewright_python PRIVATE .. ../runtime/include)
target_link_libraries(tilewright_python PRIVATE tilewright)
set_target_properties(tilewright_python PROPERTIES
  OUTPUT_NAME _C
  LIBRARY_OUTPUT_DIRECTORY "${package}"
  INSTALL_RPATH "$ORIGIN/lib")

# XLA's FFI is headers alone, so jaxlib is needed to build and not to run.
tilewright_find_python_package(jaxlib jaxlib)
if(jaxlib AND EXISTS "${jaxlib}/include/xla/ffi/api/ffi.h")
  target_include_directories(tilewright_python SYSTEM PRIVATE "${jaxlib}/include")
  set_source_files_properties(binding/XlaHandler.cpp PROPERTIES
                              COMPILE_DEFINITIONS TILEWRIGHT_HAS_XLA)
else()
  message(WARNING "${Python_EXECUTABLE} has no jaxlib, so ops will not run "
                  "under jax.jit")
endif()

# Links, so that an edit needs no build; relative, so that the tree can move.
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS
     tilewright/*.py tilewright/*.pyi tilewright/py.typed)
list(APPEND sources "${CMAKE_CURRENT_SOURCE_DIR}/tilewright/_jax"
                    "${CMAKE_CURRENT_SOURCE_DIR}/tilewright/_lang"
                    "${CMAKE_CURRENT_SOURCE_DIR}/tilewright/ops"
                    "${CMAKE_CURRENT_SOURCE_DIR}/tilewright/transformers")
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(RELATIVE_PATH target "${package}" "${source}")
  file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
endforeach()

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS tilewright_python LIBRARY DESTINATION tilewright ${component})
install(DIRECTORY tilewright DESTINATION . ${component}
        PATTERN __pycache__ EXCLUDE)
if(TARGET tw)
  install(TARGETS tilewright tw tw-lsp
          LIBRARY DESTINATION tilewright/lib ${component}
          RUNTIME DESTINATION tilewright/bin ${component})
endif()

if(SKBUILD)
  set(licenses DESTINATION "${SKBUILD_METADATA_DIR}/licenses" ${component})
  if(NOT TARGET tw)
    # scripts/wheel builds this folder alone, against an installed compiler.
    include(../cmake/Notices.cmake)
    get_filename_component(prefix "${TILEWRIGHT_LIBRARY}/../.." ABSOLUTE)
    install(FILES "${TILEWRIGHT_LIBRARY}" DESTINATION tilewright/lib ${component})
    install(PROGRAMS "${prefix}/bin/tw" "${prefix}/bin/tw-lsp"
            DESTINATION tilewright/bin ${component})
    install(DIRECTORY "${prefix}/share/licenses/tilewright/" ${licenses})
  endif()
  tilewright_find_python_package(nanobind nanobind)
  tilewright_binding_notices("${nanobind}" "${jaxlib}")
  install(DIRECTORY "${TILEWRIGHT_NOTICES}/" ${licenses})
endif()
