# ctest runs the lit and GoogleTest suites. The pytest suites, in python/ and
# gpu/, need the installed package: see scripts/test.

find_package(GTest REQUIRED)
include(GoogleTest)

# tilewright_add_gtest(NAME SOURCES ... LINK ...) makes a GoogleTest program.
# scripts/bundle takes the programs whose names end in GpuTests.
function(tilewright_add_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock
                                        GTest::gtest_main)
  # Tests take longer to compile than to run.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O0>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600)
endfunction()

if(TILEWRIGHT_COMPILER)
  find_program(TILEWRIGHT_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  # lit runs the .mlir and .test files of these folders.
  set(lit_suites dialect passes lowering ops)
  list(TRANSFORM lit_suites PREPEND "${CMAKE_CURRENT_BINARY_DIR}/"
       OUTPUT_VARIABLE lit_paths)
  add_custom_target(check-lit COMMAND "${TILEWRIGHT_LIT}" -sv ${lit_paths}
                    USES_TERMINAL)
  add_dependencies(check-lit tw-opt tw)

  # The report lets scripts/test count files rather than folders.
  foreach(suite IN LISTS lit_suites)
    add_test(NAME lit.${suite}
      COMMAND "${TILEWRIGHT_LIT}" -v --show-unsupported
              --xunit-xml-output "${PROJECT_BINARY_DIR}/lit.${suite}.xml"
              "${CMAKE_CURRENT_BINARY_DIR}/${suite}")
  endforeach()

  include(CPrograms.cmake)
  add_subdirectory(dialect)
  add_subdirectory(kernels)
  add_subdirectory(simulator)
endif()
add_subdirectory(runtime)
if(TILEWRIGHT_COMPILER OR TILEWRIGHT_FUZZ_BASE)
  add_subdirectory(fuzz)
endif()
