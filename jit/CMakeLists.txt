# The op library is built in, so that an installed compiler needs no files.
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/ops/*.mlir")
tilewright_embed(Library "${PROJECT_SOURCE_DIR}/ops" ${library_files})

tilewright_compiler_library(TilewrightJit
  SOURCES
    BuildId.cpp Candidates.cpp Coarsen.cpp Compiler.cpp Conversions.cpp
    DrawLayout.cpp Explain.cpp Library.cpp OlderGlibc.cpp PlanBuilder.cpp
    Session.cpp
  LINK TilewrightInterpreter TilewrightLowering)
target_link_options(TilewrightJit INTERFACE LINKER:--build-id=sha1
                    LINKER:--wrap=arc4random,--undefined=__wrap_arc4random)
