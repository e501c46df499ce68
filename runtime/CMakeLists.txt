find_package(nlohmann_json 3.10 REQUIRED)
find_path(TILEWRIGHT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Files are read and written once, so their code is built for size.
set(_json_sources store/Bundle.cpp store/Json.cpp store/PlanJson.cpp
                  store/TuningFile.cpp store/VariantJson.cpp)
set_source_files_properties(${_json_sources} PROPERTIES COMPILE_OPTIONS -Os)

add_library(TilewrightRuntime OBJECT
  Module.cpp
  Verify.cpp
  api/Api.cpp
  api/Signature.cpp
  call/Arguments.cpp
  call/Bind.cpp
  call/Classify.cpp
  call/Dispatch.cpp
  call/Executor.cpp
  call/Frame.cpp
  call/Op.cpp
  call/Overlap.cpp
  call/Replay.cpp
  call/Scratch.cpp
  call/Settings.cpp
  call/View.cpp
  cuda/Context.cpp
  cuda/Driver.cpp
  cuda/ErrorWords.cpp
  cuda/Gpu.cpp
  cuda/Kernel.cpp
  cuda/Resources.cpp
  cuda/TensorMap.cpp
  store/BundleSource.cpp
  store/DiskCache.cpp
  support/Counters.cpp
  support/Digest.cpp
  support/Files.cpp
  support/OwnStack.cpp
  support/Parallel.cpp
  support/Text.cpp
  tune/Compare.cpp
  tune/Mode.cpp
  tune/Session.cpp
  tune/Shadow.cpp
  tune/Timer.cpp
  tune/Tuner.cpp
  tune/Winners.cpp
  ${_json_sources})

# For code in this project that includes the runtime's own headers.
add_library(TilewrightRuntimeHeaders INTERFACE)
target_include_directories(TilewrightRuntimeHeaders INTERFACE include)
target_include_directories(TilewrightRuntimeHeaders SYSTEM INTERFACE
                           "${TILEWRIGHT_CUDA_INCLUDE_DIR}")

target_include_directories(TilewrightRuntime SYSTEM PRIVATE
                           "${TILEWRIGHT_XXHASH_INCLUDE_DIR}")
target_link_libraries(TilewrightRuntime PRIVATE
                      TilewrightRuntimeHeaders nlohmann_json::nlohmann_json)
target_compile_options(TilewrightRuntime PRIVATE -fno-semantic-interposition)
set_source_files_properties(api/Api.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

# Makes `target` a library that holds the whole runtime, installed as
# Tilewright::`export`.
function(tilewright_add_runtime_library target export type)
  add_library(${target} ${type} $<TARGET_OBJECTS:TilewrightRuntime> ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export})
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} -pthread)
  if(type STREQUAL "SHARED")
    set(_exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    # Never unloaded, since kernels and thread-local state outlive any handle.
    target_link_options(${target} PRIVATE "LINKER:--version-script=${_exports}"
                        LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${_exports}")
  endif()
endfunction()

tilewright_add_runtime_library(tilewright_rt runtime SHARED)
tilewright_add_runtime_library(tilewright_rt_static runtime_static STATIC)
# A C program links with the C driver, which does not add these.
target_link_libraries(tilewright_rt_static INTERFACE stdc++ m)
