tilewright_compiler_library(TilewrightInterpreter
  SOURCES Combine.cpp Dot.cpp Interpreter.cpp Memory.cpp Shapes.cpp Sort.cpp
  LINK TilewrightDialect)
