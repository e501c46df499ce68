tilewright_compiler_library(TilewrightLsp SOURCES Document.cpp
                            LINK TilewrightJit LLVMSupportLSP)
add_executable(tw-lsp tw-lsp.cpp)
target_link_libraries(tw-lsp PRIVATE TilewrightLsp)
