# The three files that the build takes from CUDA: cuda.h, libdevice and, for
# tests, ptxas. They come from a toolkit, or from NVIDIA's PyPI packages, which
# scripts/setup unpacks under .deps, and pip installs when it builds the package.

set(_cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH}
    /usr/local/cuda "${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13")
foreach(_prefix IN LISTS CMAKE_PREFIX_PATH)
  list(APPEND _cuda_roots "${_prefix}/nvidia/cu13")
endforeach()

find_path(TILEWRIGHT_CUDA_INCLUDE_DIR cuda.h
          HINTS ${_cuda_roots} PATH_SUFFIXES include REQUIRED)
if(TILEWRIGHT_COMPILER)
  find_file(TILEWRIGHT_LIBDEVICE libdevice.10.bc
            HINTS ${_cuda_roots} PATH_SUFFIXES nvvm/libdevice REQUIRED)
endif()
find_program(TILEWRIGHT_PTXAS ptxas HINTS ${_cuda_roots} PATH_SUFFIXES bin)
