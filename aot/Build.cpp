//===- Build.cpp - Compiling a bundle -------------------------------------===//

#include "aot/Build.h"

#include "aot/Variants.h"
#include "runtime/store/BundleSource.h"
#include "runtime/store/TuningFile.h"
#include "runtime/support/Parallel.h"

#include <algorithm>

namespace tilewright::aot {

using namespace rt;

namespace {

/// A family is the uses of one kernel that share its first type. They share
/// this many fast variants, though each gets at least one.
constexpr size_t kFastBudget = 96;
/// A larger family does without the variants that only soften rare cases.
constexpr size_t kSmallFamily = 16;
/// Past this, a bundle takes minutes to make and tens of megabytes.
constexpr size_t kManyVariants = 1000;

/// Variants are listed, and so preferred, in this order.
enum class Tier : uint8_t { Tuned, Fast, Unit, General };

struct Job {
  Tier tier;
  Variant variant;
  std::optional<KernelCode> code;
  std::string failure;
};

void shiftCallees(std::vector<Step> &steps, int by) {
  for (Step &step : steps) {
    if (step.kind == Step::Kind::Launch)
      step.callee += by;
    shiftCallees(step.body, by);
    shiftCallees(step.elseBody, by);
  }
}

std::pair<int, DType> familyOf(const Use &use) {
  return {use.op, use.types.empty() ? DType::F32 : use.types[0]};
}

/// Adds one op file to a bundle.
class Exporter {
public:
  Exporter(const Request &request, const Module &module, Bundle &bundle,
           const Warn &warn)
      : request(request), module(module), plan(module.plan()), bundle(bundle),
        warn(warn), offset(static_cast<int>(bundle.plan.ops.size())) {}

  void run(std::set<std::string> &used, std::set<std::string> &exported) {
    for (size_t i = 0; i < plan.ops.size(); ++i) {
      OpPlan op = plan.ops[i];
      op.isPublic &=
          request.ops.empty() || std::ranges::count(request.ops, op.name);
      if (op.isPublic && !exported.insert(op.name).second)
        fail(ErrorKind::Argument, "two files have a public op named ", op.name);
      if (op.isPublic)
        addJobs(Scope(plan, static_cast<int>(i), request.choices, used));
      shiftCallees(op.steps, offset);
      bundle.plan.ops.push_back(std::move(op));
    }
    for (const std::string &path : request.tuningFiles)
      for (const Winner &winner : readTuningFile(plan, path))
        addWinner(winner);

    if (jobs.size() > kManyVariants)
      warn(cat("compiling ", jobs.size(),
               " variants; for fewer, name the ops with --op, and their types, "
               "options and optional views with --set"));
    compile();
    std::vector<Variant> failed;
    for (const Job &job : jobs)
      if (!job.code && job.tier == Tier::General)
        failed.push_back(job.variant);
    for (Variant &variant : failed)
      addBounded(std::move(variant));
    compile();
    collect();
  }

private:
  void add(Tier tier, const Variant &variant) {
    if (keys.insert(cat(tier == Tier::Tuned, variantKey(variant))).second)
      jobs.push_back({tier, variant});
  }

  std::set<Use> usesOf(const Scope &scope,
                       const std::vector<Use> &calls) const {
    std::set<Use> uses;
    for (const Use &call : calls)
      uses.merge(kernelUses(plan, call));
    std::erase_if(uses, [&](const Use &use) {
      return !scope.admits(plan.ops[use.op], use);
    });
    return uses;
  }

  void addJobs(const Scope &scope) {
    auto addForEachArch = [&](Tier tier, const Use &use, const Facts &facts) {
      for (const std::string &arch : request.archs)
        add(tier, {use.op, facts, scope.configs[use.op], arch});
    };
    std::set<Use> uses = usesOf(scope, scope.common);
    std::map<std::pair<int, DType>, size_t> families;
    for (const Use &use : uses)
      ++families[familyOf(use)];

    for (const Use &use : uses) {
      const OpPlan &op = plan.ops[use.op];
      size_t family = families[familyOf(use)];
      for (const Facts &facts :
           fastFacts(op, use, std::max<size_t>(kFastBudget / family, 1)))
        addForEachArch(Tier::Fast, use, facts);
      if (family <= kSmallFamily)
        addForEachArch(Tier::Unit, use, unitFacts(op, use));
      addForEachArch(Tier::General, use, generalFacts(op, use));
    }
    for (const Use &use : usesOf(scope, scope.rare))
      if (families[familyOf(use)] <= kSmallFamily)
        addForEachArch(Tier::General, use, generalFacts(plan.ops[use.op], use));
  }

  /// Only for kernels and types that the bundle has anyway.
  void addWinner(Winner winner) {
    Variant variant = winner.subject.variant;
    std::vector<std::string_view> archs = runnableArchs(variant.arch);
    auto arch = std::ranges::find_first_of(archs, request.archs);
    if (arch == archs.end() || std::ranges::none_of(jobs, [&](const Job &job) {
          return job.variant.op == variant.op &&
                 job.variant.facts.types == variant.facts.types;
        }))
      return;
    variant.arch = *arch;
    variant.config = winner.config;
    add(Tier::Tuned, variant);
    winner.subject.variant.op += offset;
    bundle.winners.push_back(std::move(winner));
  }

  void addBounded(Variant variant) {
    for (Facts &facts : boundedFacts(plan.ops[variant.op], variant.facts)) {
      variant.facts = std::move(facts);
      add(Tier::General, variant);
    }
  }

  void compile() {
    parallelFor(jobs.size() - numCompiled, [&](size_t index) {
      Job &job = jobs[numCompiled + index];
      try {
        job.code = module.code(job.variant);
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::Resources &&
            error.kind() != ErrorKind::Compile)
          throw;
        job.failure = error.what();
      }
    });
    numCompiled = jobs.size();
  }

  void collect() {
    for (Tier tier : {Tier::Tuned, Tier::Fast, Tier::Unit, Tier::General}) {
      for (const Job &job : jobs) {
        if (job.tier != tier || !job.code)
          continue;
        Variant variant = job.variant;
        variant.op += offset;
        variant.config = job.code->config;
        bundle.entries.push_back({variant, *job.code, tier == Tier::Tuned});
      }
    }

    // A bucket that is too large for the op to compile is no surprise. Say so
    // once, and fail only if nothing is left of a kernel.
    std::set<std::pair<int, std::string>> reported;
    for (const Job &job : jobs) {
      const Variant &variant = job.variant;
      if (job.code || !reported.insert({variant.op, variant.arch}).second)
        continue;
      size_t total = 0;
      size_t failed = 0;
      for (const Job &other : jobs) {
        bool same = other.variant.op == variant.op &&
                    other.variant.arch == variant.arch;
        total += same;
        failed += same && !other.code;
      }
      if (failed == total)
        fail(ErrorKind::Compile, job.failure);
      warn(cat(failed, " of ", total, " variants of ",
               plan.ops[variant.op].name, " for ", variant.arch,
               " do not compile and are left out; the first:\n", job.failure));
    }
  }

  const Request &request;
  const Module &module;
  const Plan &plan;
  Bundle &bundle;
  const Warn &warn;
  /// Of this file's ops in the bundle's plan.
  int offset;
  std::vector<Job> jobs;
  size_t numCompiled = 0;
  std::set<std::string> keys;
};

} // namespace

Bundle buildBundle(const Request &request, const Warn &warn) {
  for (const std::string &arch : request.archs)
    checkArch(arch);
  Bundle bundle = {.name = request.name};
  std::set<std::string> used;
  std::set<std::string> exported;
  for (const std::shared_ptr<Module> &module : request.modules)
    Exporter(request, *module, bundle, warn).run(used, exported);

  for (const std::string &name : request.ops)
    if (!exported.contains(name))
      fail(ErrorKind::Argument, "no file has a public op named '", name, "'");
  if (exported.empty())
    fail(ErrorKind::Argument, "there is no public op to export");
  for (const auto &[name, values] : request.choices)
    if (!used.contains(name))
      fail(ErrorKind::Argument, "no exported op has a setting '", name, "'");
  if (!request.tuningFiles.empty() && bundle.winners.empty())
    warn("no tuning result applies to these ops, types and "
         "architectures");
  auto slow = std::ranges::find_if(bundle.entries, [&](const auto &entry) {
    return entry.variant.arch == "sm_90" &&
           bundle.plan.ops[entry.variant.op].multiplies;
  });
  if (slow != bundle.entries.end() &&
      !std::ranges::count(request.archs, "sm_90a"))
    warn(cat(bundle.plan.ops[slow->variant.op].name,
             " has a dot, and sm_90 has no wgmma; for full speed on an H100, "
             "add sm_90a to --arch"));
  return bundle;
}

} // namespace tilewright::aot
