add_executable(tw-opt tw-opt.cpp)
target_link_libraries(tw-opt PRIVATE TilewrightJit MLIROptLib MLIRTransforms LLVMRemarks)
