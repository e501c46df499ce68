//===- DialectTarget.cpp - From any text to PTX, or a diagnostic ----------===//

#include "aot/Variants.h"
#include "jit/Compiler.h"
#include "jit/Library.h"
#include "jit/Session.h"
#include "runtime/call/Settings.h"
#include "test/fuzz/Targets.h"

namespace tilewright::fuzz {

using namespace rt;

/// Threads that compile at once each parse the first one's snapshot.
static void checkPrinted(const std::string &text) {
  jit::Session first({"input.mlir", text, false},
                     frontend::Sources(jit::findLibraryFile));
  try {
    jit::Session second({"printed.mlir", first.print(/*inFull=*/false), false},
                        frontend::Sources());
  } catch (const Error &error) {
    fail(ErrorKind::Internal, "what is printed does not parse: ", error.what());
  }
}

void readDialect(std::string_view input) {
  std::string text(input);
  Module module(jit::Compiler::fromSource(text, "input.mlir", {}), "input");
  checkPrinted(frontend::withoutByteOrderMark(text).str());

  const Plan &plan = module.plan();
  Target arch =
      Target::named(*findArchitecture(text.size() % 3 ? "sm_90a" : "sm_80"));
  for (int index = 0; index < std::ssize(plan.ops); ++index) {
    const OpPlan &op = plan.ops[index];
    aot::Use use = aot::plainUse(plan, index);
    if (!op.isKernel()) {
      aot::kernelUses(plan, use, aot::Reach::All);
      continue;
    }
    for (size_t i = 0; i < op.types.size(); ++i)
      use.types[i] =
          op.types[i].choices[text.size() % op.types[i].choices.size()];
    // Aligned rows of 48 elements, and then any call at all.
    for (size_t i = 0; i < op.sizes.size(); ++i)
      if (op.sizes[i].sizesTile)
        use.sizes[i] = 48;
    std::vector<Facts> all = aot::fastFacts(op, use, 1);
    all.push_back(aot::generalFacts(op, aot::plainUse(plan, index)));
    for (const Facts &facts : all)
      module.source().code({index, facts, defaultConfig(op), arch});
  }
}

} // namespace tilewright::fuzz
