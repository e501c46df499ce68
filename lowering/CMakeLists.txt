llvm_map_components_to_libnames(llvm_libraries
  NVPTXCodeGen NVPTXDesc NVPTXInfo BitReader Linker Passes)

tilewright_compiler_library(TilewrightLowering
  SOURCES
    ops/Addressing.cpp ops/Coordinates.cpp ops/Division.cpp nvptx/EmitLLVM.cpp nvptx/EmitPtx.cpp nvptx/Instructions.cpp
    KernelLowering.cpp nvptx/Libdevice.cpp ops/LowerAccess.cpp ops/LowerElementwise.cpp
    ops/LowerMovement.cpp ops/LowerReduce.cpp ops/LowerReports.cpp ThreadBuilder.cpp
    nvptx/Assembly.cpp nvptx/AsyncInstructions.cpp ops/LowerCopies.cpp ops/LowerDot.cpp ops/LowerRings.cpp
    Programs.cpp ops/SharedTile.cpp
  LINK
    TilewrightPasses MLIRArithToLLVM MLIRBuiltinToLLVMIRTranslation
    MLIRControlFlowToLLVM MLIRLLVMIRTransforms MLIRLLVMToLLVMIRTranslation
    MLIRNVVMToLLVMIRTranslation MLIRSCFToControlFlow ${llvm_libraries})

set_source_files_properties(nvptx/Libdevice.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILEWRIGHT_LIBDEVICE=\"${TILEWRIGHT_LIBDEVICE}\""
  OBJECT_DEPENDS "${TILEWRIGHT_LIBDEVICE}"
  SKIP_PRECOMPILE_HEADERS ON)
