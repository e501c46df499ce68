find_package(nlohmann_json 3.10 REQUIRED)

tilewright_compiler_library(TilewrightFrontend
  SOURCES
    BuildAccess.cpp BuildOrder.cpp BuildRandom.cpp BuildTiles.cpp Builder.cpp
    FoldViews.cpp Inline.cpp Source.cpp
    python/Arithmetic.cpp python/ArrayFunctions.cpp python/Calls.cpp
    python/Control.cpp python/Expressions.cpp python/Indexing.cpp
    python/Intrinsics.cpp python/Kernels.cpp python/Loops.cpp python/Objects.cpp
    python/Order.cpp python/Outline.cpp python/Program.cpp python/Sizes.cpp python/Statements.cpp
    python/Tensors.cpp python/TileSizes.cpp
    text/Accesses.cpp text/Attributes.cpp text/Control.cpp text/Definitions.cpp
    text/Emit.cpp text/Expressions.cpp text/Lexer.cpp text/Ops.cpp text/Order.cpp
    text/Parser.cpp text/Printed.cpp text/Subscripts.cpp text/Zeroed.cpp
  LINK TilewrightDialect nlohmann_json::nlohmann_json)
