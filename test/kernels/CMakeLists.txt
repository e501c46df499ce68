# Reads, generates and checks cases. It calls the C API, and leaves to each
# program where that comes from.
add_library(TilewrightCases STATIC
  harness/Call.cpp harness/Case.cpp harness/Check.cpp harness/Compare.cpp
  harness/Parallel.cpp harness/Tensor.cpp random/Accesses.cpp
  random/Computations.cpp random/Dots.cpp random/Generator.cpp random/Orders.cpp)
target_link_libraries(TilewrightCases PUBLIC TilewrightRuntimeHeaders)
target_compile_options(TilewrightCases PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(harness/Case.cpp PROPERTIES COMPILE_DEFINITIONS
  "TILEWRIGHT_KERNELS_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\"")

# The C API comes from libtilewright, which is first. The static runtime adds
# what that hides: the text helpers and the driver's loader.
tilewright_add_gtest(InterpreterTests SOURCES InterpreterTest.cpp
  LINK TilewrightCases tilewright tilewright_rt_static)
tilewright_add_gtest(KernelGpuTests SOURCES GpuTest.cpp
  LINK TilewrightCases tilewright tilewright_rt_static)
