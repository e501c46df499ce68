tilewright_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Tile)

tilewright_compiler_library(TilewrightPasses
  SOURCES
    analysis/Access.cpp analysis/FactAnalysis.cpp analysis/Facts.cpp
    analysis/Footprint.cpp analysis/LayoutChoice.cpp analysis/Movement.cpp
    analysis/DotLayouts.cpp analysis/Streams.cpp
    AlignRows.cpp AllocateShared.cpp AssignLayouts.cpp ChooseGeometry.cpp
    ExpandScans.cpp FuseReductions.cpp HoistLoads.cpp InsertBarriers.cpp
    Masks.cpp Pad.cpp PadReshape.cpp Pipeline.cpp PlanReductions.cpp
    PrintFacts.cpp Roll.cpp Simplify.cpp Specialize.cpp SpecializeOptions.cpp
    SinkBroadcasts.cpp SinkLoads.cpp StageShared.cpp Vectorize.cpp
    AwaitDots.cpp KeepNarrow.cpp PrepareDots.cpp Producer.cpp StoreInBulk.cpp StreamLoads.cpp
    Target.cpp UseWarpgroups.cpp
  LINK TilewrightDialect MLIRAnalysis MLIRPass MLIRTransforms)

# The stable algorithms of libstdc++ 12 call a function that it deprecates.
set_source_files_properties(analysis/LayoutChoice.cpp PROPERTIES
                            COMPILE_OPTIONS -Wno-deprecated-declarations)
