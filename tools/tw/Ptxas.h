//===- Ptxas.h - Running NVIDIA's assembler ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_PTXAS_H
#define TILEWRIGHT_TOOLS_TW_PTXAS_H

#include "target/Target.h"

#include <string>

namespace tilewright::tool {

struct Assembled {
  std::string cubin;
  /// What `ptxas -v` said.
  std::string log;
};

/// Throws `ErrorKind::File` if the program `ptxas` cannot be run.
Assembled assemble(const std::string &ptxas, const Architecture &arch,
                   const std::string &ptx);

} // namespace tilewright::tool

#endif
