find_package(CLI11 2.1 REQUIRED)

add_executable(tw tw.cpp Aot.cpp Array.cpp Bench.cpp Cache.cpp Common.cpp
               Compile.cpp Explain.cpp GpuCall.cpp Grad.cpp Inputs.cpp Npy.cpp
               Process.cpp Ptxas.cpp Python.cpp Run.cpp)
target_link_libraries(tw PRIVATE tilewright TilewrightRuntimeHeaders CLI11::CLI11)
set_source_files_properties(tw.cpp PROPERTIES COMPILE_OPTIONS -O1)
# A wheel has the library in ../lib whatever the system's folder is called.
set_target_properties(tw PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
