//===- Module.cpp - A source of code, and what is known of it -------------===//

#include "runtime/Module.h"

#include "runtime/Verify.h"
#include "runtime/cuda/Kernel.h"
#include "runtime/store/CodeFormat.h"
#include "runtime/store/DiskCache.h"
#include "runtime/support/Counters.h"

#include <algorithm>

namespace tilewright::rt {

namespace {

bool hasScratch(const std::vector<Step> &steps,
                const std::vector<bool> &callees) {
  return std::ranges::any_of(steps, [&](const Step &step) {
    return step.kind == Step::Kind::Scratch ||
           (step.kind == Step::Kind::Launch && callees[step.callee]) ||
           hasScratch(step.body, callees) || hasScratch(step.elseBody, callees);
  });
}

} // namespace

std::string_view fileStem(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

Module::Module(std::shared_ptr<const CodeSource> source, std::string_view path)
    : codeSource(std::move(source)), ops(codeSource->plan()),
      stem(fileStem(path)), best(ops, codeSource->fingerprint()),
      failed(ops.ops.size()) {
  verifyPlan(ops);
  for (const OpPlan &op : ops.ops) {
    if (op.isPublic)
      visible.push_back(static_cast<int>(layouts.size()));
    layouts.emplace_back(op);
    scratch.push_back(op.isKernel() ? !op.steps.empty()
                                    : hasScratch(op.steps, scratch));
  }
}

int Module::findOp(std::string_view name) const {
  if (name.empty() && visible.size() == 1)
    return visible[0];
  std::vector<std::string_view> names;
  for (int index : visible) {
    if (ops.ops[index].name == (name.empty() ? stem : name))
      return index;
    names.emplace_back(ops.ops[index].name);
  }
  std::string module = stem.empty() ? "the module" : cat("'", stem, "'");
  if (names.empty())
    fail(ErrorKind::Argument, module, " has no public op");
  if (name.empty())
    fail(ErrorKind::Argument, module, " has several ops; name one of ",
         join(names));
  fail(ErrorKind::Argument, module, " has no op '", name, "'; it has ",
       join(names));
}

std::string Module::keyOf(const Variant &selected) const {
  return cat(codeSource->fingerprint(), " ", variantKey(selected));
}

KernelCode Module::code(const Variant &selected) const {
  if (!codeSource->compiles())
    return codeSource->code(selected);

  const OpPlan &op = ops.ops[selected.op];
  DiskCache cache;
  std::string key = keyOf(selected);
  if (std::optional<std::string> text =
          cache.find(DiskCache::Kind::Code, key)) {
    if (std::optional<KernelCode> code =
            decodeCode(op, selected.facts, *text)) {
      count(Counter::CacheHits);
      return std::move(*code);
    }
  }
  KernelCode code = codeSource->code(selected);
  count(Counter::Compiles);
  verifyCode(op, selected.facts, code);
  cache.store(DiskCache::Kind::Code, key, encodeCode(op, selected.facts, code));
  return code;
}

template <typename Load>
decltype(auto) Module::firstThatFits(const Variant &wanted,
                                     const Load &load) const {
  std::optional<Error> first;
  for (const Variant &selected : codeSource->select(wanted)) {
    try {
      return load(selected);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Resources)
        throw;
      first = first.value_or(error);
    }
  }
  throw first.value();
}

std::unique_ptr<Kernel> Module::load(Context &context,
                                     const Variant &wanted) const {
  return firstThatFits(wanted, [&](const Variant &selected) {
    return std::make_unique<Kernel>(context, ops.ops[selected.op], selected,
                                    code(selected));
  });
}

const Kernel &Module::kernel(Context &context, const Variant &wanted,
                             std::unique_ptr<Kernel> loaded) const {
  return firstThatFits(wanted, [&](const Variant &selected) -> const Kernel & {
    return context.kernel(keyOf(selected), [&] {
      return loaded ? std::move(loaded)
                    : std::make_unique<Kernel>(context, ops.ops[selected.op],
                                               selected, code(selected));
    });
  });
}

} // namespace tilewright::rt
