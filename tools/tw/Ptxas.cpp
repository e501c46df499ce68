//===- Ptxas.cpp - Running NVIDIA's assembler -----------------------------===//

#include "tools/tw/Ptxas.h"

#include "runtime/support/Files.h"
#include "tools/tw/Common.h"
#include "tools/tw/Process.h"

namespace tilewright::tool {

Assembled assemble(const std::string &ptxas, const Architecture &arch,
                   const std::string &ptx) {
  TemporaryFolder folder;
  std::string stem = folder.file("kernel");
  writeFile(stem + ".ptx", ptx);
  std::vector<std::string> words = {
      ptxas,         "-v", "-arch",        std::string(arch.name),
      stem + ".ptx", "-o", stem + ".cubin"};
  if (!runProgram(words, stem + ".log", "name it with --ptxas"))
    fail(ErrorKind::Compile, "this command failed: ", join(words, " "), "\n",
         readFile(stem + ".log"));
  return {readFile(stem + ".cubin"), readFile(stem + ".log")};
}

} // namespace tilewright::tool
