# libtilewright: the runtime, the exporter and the compiler in one library.
tilewright_add_runtime_library(tilewright compiler SHARED CompilerApi.cpp
                               $<TARGET_OBJECTS:TilewrightAot>)
target_link_libraries(tilewright PRIVATE TilewrightJit TilewrightRuntimeHeaders)
# Debian's LLVM names libraries that no code kept here calls, and that a GPU
# host need not have, such as Z3.
target_link_options(tilewright PRIVATE LINKER:--as-needed)
# A sanitizer's own functions come from the program that loads the library.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_link_options(tilewright PRIVATE LINKER:--no-undefined)
endif()
