# An ordinary build replays the kept inputs. scripts/fuzz makes a second build,
# with sanitizers and no compiler, whose TILEWRIGHT_FUZZ_BASE is the first.

set(root "${PROJECT_SOURCE_DIR}")
find_package(nlohmann_json REQUIRED)
add_library(TilewrightFuzzTargets OBJECT Targets.cpp ${root}/tools/tw/Array.cpp
            ${root}/tools/tw/Common.cpp ${root}/tools/tw/Npy.cpp)
target_compile_definitions(TilewrightFuzzTargets PUBLIC
                           "TILEWRIGHT_SOURCE_DIR=\"${root}\"")
target_compile_options(TilewrightFuzzTargets PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(TilewrightFuzzTargets PUBLIC tilewright_rt_static
  tilewright_mock_driver TilewrightRuntimeHeaders nlohmann_json::nlohmann_json)

if(NOT TILEWRIGHT_FUZZ_BASE)
  tilewright_compiler_library(TilewrightFuzzDialect SOURCES DialectTarget.cpp
                              LINK TilewrightJit TilewrightRuntimeHeaders)
  tilewright_add_gtest(FuzzReplayTests
    SOURCES ReplayTest.cpp $<TARGET_OBJECTS:TilewrightAot>
    LINK TilewrightFuzzDialect TilewrightFuzzTargets)
  export(TARGETS TilewrightJit TilewrightLowering TilewrightPasses
                 TilewrightInterpreter TilewrightFrontend TilewrightDialect TilewrightMlirHeaders
         NAMESPACE Base:: FILE Compiler.cmake)
  return()
endif()

include(StaticMlir)
include("${TILEWRIGHT_FUZZ_BASE}/test/fuzz/Compiler.cmake")

# The parser and the verifiers are compiled again, and so take the place of the
# base's. TableGen's code, the passes and the lowering stay as they are.
file(GLOB_RECURSE parser "${root}/dialect/tile/*.cpp" "${root}/frontend/*.cpp")
list(FILTER parser EXCLUDE REGEX "/(TileOps|TileDialect).cpp")
add_library(TilewrightFuzzParser OBJECT ${parser} DialectTarget.cpp)
target_link_libraries(TilewrightFuzzParser PUBLIC Base::TilewrightJit
                                                  TilewrightRuntimeHeaders)
target_precompile_headers(TilewrightFuzzParser PRIVATE Unpoisoned.h
                          "${root}/dialect/Tile.h")

add_executable(tw-fuzz Fuzzer.cpp $<TARGET_OBJECTS:TilewrightAot>)
target_link_libraries(tw-fuzz PRIVATE TilewrightFuzzParser TilewrightFuzzTargets)
target_link_options(tw-fuzz PRIVATE -fsanitize=fuzzer)
# The linker takes its copy of the JSON library, which is not under test, first.
target_compile_options(tw-fuzz PRIVATE -O2 -fno-sanitize=all)
