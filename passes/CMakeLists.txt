tilewright_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Tile)

tilewright_compiler_library(TilewrightPasses
  SOURCES
    analysis/Access.cpp analysis/FactAnalysis.cpp analysis/Facts.cpp
    analysis/Footprint.cpp analysis/LayoutChoice.cpp analysis/Movement.cpp
    analysis/DotLayouts.cpp analysis/Streams.cpp
    shape/AlignRows.cpp memory/AllocateShared.cpp layout/AssignLayouts.cpp shape/ChooseGeometry.cpp
    layout/ExpandScans.cpp shape/FuseReductions.cpp shape/HoistLoads.cpp memory/InsertBarriers.cpp
    shape/Masks.cpp shape/Pad.cpp shape/PadReshape.cpp Pipeline.cpp layout/PlanReductions.cpp
    analysis/PrintFacts.cpp shape/Roll.cpp shape/Simplify.cpp op/Specialize.cpp op/SpecializeOptions.cpp
    layout/SinkBroadcasts.cpp SinkLoads.cpp memory/StageShared.cpp layout/Vectorize.cpp
    schedule/AwaitDots.cpp shape/KeepNarrow.cpp product/PrepareDots.cpp schedule/Producer.cpp schedule/StoreInBulk.cpp schedule/StreamLoads.cpp
    Target.cpp schedule/UseWarpgroups.cpp
  LINK TilewrightDialect MLIRAnalysis MLIRPass MLIRTransforms)

# The stable algorithms of libstdc++ 12 call a function that it deprecates.
set_source_files_properties(analysis/LayoutChoice.cpp PROPERTIES
                            COMPILE_OPTIONS -Wno-deprecated-declarations)
