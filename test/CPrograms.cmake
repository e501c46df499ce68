# The C programs of examples/ and bench/ are built outside this project. This
# target compiles them too, so that scripts/lint has their compile commands.

set(headers "${CMAKE_CURRENT_BINARY_DIR}/c-programs")
set(examples "${PROJECT_SOURCE_DIR}/examples")
add_custom_command(
  OUTPUT "${headers}/norm.h" "${headers}/kernel.h"
  COMMAND tw aot rms_gate_norm --op rms_gate_norm --set T=f32,D=8192
          --name norm -o "${headers}"
  COMMAND "${CMAKE_COMMAND}" "-DBUNDLE=${headers}"
          "-DOUTPUT=${headers}/kernel.h"
          -P "${examples}/bare-driver/ReadManifest.cmake"
  DEPENDS tw "${examples}/bare-driver/ReadManifest.cmake"
  VERBATIM)

file(GLOB programs CONFIGURE_DEPENDS "${examples}/*/*.c"
     "${PROJECT_SOURCE_DIR}/bench/*.c")
add_library(TilewrightCPrograms OBJECT EXCLUDE_FROM_ALL ${programs}
            "${headers}/norm.h" "${headers}/kernel.h")
target_include_directories(TilewrightCPrograms PRIVATE
                           "${PROJECT_SOURCE_DIR}/runtime/include")
target_include_directories(TilewrightCPrograms SYSTEM PRIVATE
                           "${headers}" "${TILEWRIGHT_CUDA_INCLUDE_DIR}")
