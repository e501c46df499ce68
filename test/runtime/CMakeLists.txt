# Stands in for libcuda.so.1, here and in the tests of the command line.
add_library(tilewright_mock_driver SHARED MockDriver.cpp)
target_link_libraries(tilewright_mock_driver PRIVATE TilewrightRuntimeHeaders)

tilewright_add_gtest(RuntimeTests
  SOURCES AlternativesTest.cpp BundleTest.cpp CacheTest.cpp CallTest.cpp
          Fixture.cpp LaunchTest.cpp PersistentTest.cpp ThreadTest.cpp
          TunerTest.cpp ViewTest.cpp $<TARGET_OBJECTS:TilewrightAot>
  LINK tilewright_rt_static tilewright_mock_driver TilewrightRuntimeHeaders)
target_precompile_headers(RuntimeTests PRIVATE <gmock/gmock.h> <filesystem>)

# Only what scripts/test-threads needs, so that its build is short.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  tilewright_add_gtest(ThreadTests SOURCES Fixture.cpp ThreadTest.cpp
    LINK tilewright_rt_static tilewright_mock_driver TilewrightRuntimeHeaders)
endif()
