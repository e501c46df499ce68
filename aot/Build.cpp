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
/// A kernel of one program only ever has little work, since more is split.
constexpr size_t kLoneBudget = 4;
/// Nor does one of an alternative, whose open tile sizes are few and small.
constexpr size_t kAddedBudget = 8;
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
  /// It only stands behind another, for GPUs that cannot run that one's
  /// cluster.
  bool isSpare = false;
};

void shiftCallees(std::vector<Step> &steps, int by) {
  for (Step &step : steps) {
    if (step.kind == Step::Kind::Launch)
      step.callee += by;
    shiftCallees(step.body, by);
    shiftCallees(step.elseBody, by);
  }
}

void addCallees(const std::vector<Step> &steps, std::set<int> &callees) {
  for (const Step &step : steps) {
    if (step.kind == Step::Kind::Launch)
      callees.insert(step.callee);
    addCallees(step.body, callees);
  }
}

bool hasOneProgram(const OpPlan &op) {
  return std::ranges::all_of(op.grid, [](const Expr &extent) {
    return extent.kind == Expr::Kind::Int && extent.integer == 1;
  });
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
        warn(warn), offset(static_cast<int>(bundle.plan.ops.size())) {
    for (const OpPlan &op : plan.ops)
      if (op.isKernel())
        addCallees(op.steps, alternatives);
  }

  /// `added` gets the kernels of alternatives, by their place in the bundle.
  void run(std::set<std::string> &used, std::set<std::string> &exported,
           std::set<int> &added) {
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
    for (int kernel : alternatives)
      added.insert(kernel + offset);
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
    addSpares();
    compile();
    collect();
    dropUnservedAlternatives();
  }

private:
  void dropUnservedAlternatives() {
    auto lacksCode = [&](int kernel) {
      return std::ranges::none_of(bundle.entries,
                                  [&](const Bundle::Entry &entry) {
                                    return entry.variant.op == kernel;
                                  });
    };
    for (OpPlan &op : std::span(bundle.plan.ops).subspan(offset)) {
      if (!op.isKernel())
        continue;
      std::erase_if(op.steps, [&](const Step &step) {
        std::set<int> callees;
        addCallees(step.body, callees);
        return std::ranges::any_of(callees, lacksCode);
      });
      if (!std::ranges::count(op.steps, Step::Kind::If, &Step::kind))
        op.steps.clear();
    }
  }

  void add(Tier tier, const Variant &variant) {
    if (keys.insert(cat(tier == Tier::Tuned, variantKey(variant))).second)
      jobs.push_back({tier, variant});
  }

  std::set<Use> usesOf(const Scope &scope,
                       const std::vector<Use> &calls) const {
    std::set<Use> uses;
    for (const Use &call : calls)
      uses.merge(kernelUses(plan, call, Reach::All));
    std::erase_if(uses, [&](const Use &use) {
      return !scope.admits(plan.ops[use.op], use);
    });
    return uses;
  }

  void addJobs(const Scope &scope) {
    auto addForEachArch = [&](Tier tier, const Use &use, const Facts &facts) {
      for (const Target &target : request.targets)
        add(tier,
            {use.op, facts, scope.configs[use.op], target, typicalSizes(use)});
    };
    std::set<Use> uses = usesOf(scope, scope.common);
    std::map<std::pair<int, DType>, size_t> families;
    for (const Use &use : uses)
      ++families[familyOf(use)];

    for (const Use &use : uses) {
      const OpPlan &op = plan.ops[use.op];
      size_t family = families[familyOf(use)];
      size_t budget =
          std::clamp<size_t>(kFastBudget / family, 1,
                             hasOneProgram(op)               ? kLoneBudget
                             : alternatives.contains(use.op) ? kAddedBudget
                                                             : kFastBudget);
      for (const Facts &facts : fastFacts(op, use, budget))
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
    const Architecture *arch = nullptr;
    for (const Target &target : request.targets)
      if (standsIn(*target.arch, *variant.target.arch))
        arch = std::max(arch, target.arch, std::less());
    if (!arch || std::ranges::none_of(jobs, [&](const Job &job) {
          return job.variant.op == variant.op &&
                 job.variant.facts.types == variant.facts.types;
        }))
      return;
    // With the shared memory of the GPU that it won on.
    variant.target = {arch, variant.target.sharedBytes, arch->maxCluster};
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

  /// Only clusters of 8 fit every whole GPU, and a slice of one may hold none.
  void addSpares() {
    for (size_t i = 0, count = jobs.size(); i < count; ++i) {
      if (!jobs[i].code || jobs[i].variant.config.cluster)
        continue;
      for (int most : {kPortableCluster, 1}) {
        if (jobs[i].code->config.cluster <= most ||
            (most == 1 && jobs[i].tier != Tier::General))
          continue;
        Job spare = {jobs[i].tier, jobs[i].variant, {}, {}, true};
        spare.variant.target.maxCluster = most;
        jobs.push_back(std::move(spare));
      }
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
    std::set<std::pair<int, const Architecture *>> reported;
    for (const Job &job : jobs) {
      const Variant &variant = job.variant;
      if (job.code || job.isSpare ||
          !reported.insert({variant.op, variant.target.arch}).second)
        continue;
      size_t total = 0;
      size_t failed = 0;
      for (const Job &other : jobs) {
        bool same = other.variant.op == variant.op &&
                    other.variant.target.arch == variant.target.arch &&
                    !other.isSpare;
        total += same;
        failed += same && !other.code;
      }
      if (failed == total)
        fail(ErrorKind::Compile, job.failure);
      warn(cat(failed, " of ", total, " variants of ",
               plan.ops[variant.op].name, " for ", variant.target.arch->name,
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
  /// The kernels that the compiler added, by their place in this file.
  std::set<int> alternatives;
  std::vector<Job> jobs;
  size_t numCompiled = 0;
  std::set<std::string> keys;
};

/// A program that launches a kernel from the manifest may take the first entry
/// for it.
void putAlternativesLast(Bundle &bundle, const std::set<int> &added) {
  std::vector<Bundle::Entry> authored, others;
  for (Bundle::Entry &entry : bundle.entries)
    (added.contains(entry.variant.op) ? others : authored)
        .push_back(std::move(entry));
  std::ranges::move(others, std::back_inserter(authored));
  bundle.entries = std::move(authored);
}

} // namespace

std::optional<std::string> lostWgmma(const Plan &plan, const Variant &variant) {
  const Architecture &arch = *variant.target.arch;
  const OpPlan &kernel = plan.ops[variant.op];
  for (const Architecture &other : kArchitectures)
    if (kernel.multiplies && !arch.has(kWgmma) && other.has(kWgmma) &&
        other.capability == arch.capability)
      return cat(
          kernel.name, " has a dot, and ", arch.name,
          " has no wgmma; for full speed on an H100, compile with --arch ",
          other.name);
  return std::nullopt;
}

Bundle buildBundle(const Request &request, const Warn &warn) {
  Bundle bundle = {.name = request.name};
  std::set<std::string> used;
  std::set<std::string> exported;
  std::set<int> added;
  for (const std::shared_ptr<Module> &module : request.modules)
    Exporter(request, *module, bundle, warn).run(used, exported, added);

  putAlternativesLast(bundle, added);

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
  if (std::ranges::none_of(request.targets, [](const Target &target) {
        return target.has(kWgmma);
      })) {
    for (const Bundle::Entry &entry : bundle.entries) {
      if (std::optional<std::string> text =
              lostWgmma(bundle.plan, entry.variant)) {
        warn(*text);
        break;
      }
    }
  }
  return bundle;
}

} // namespace tilewright::aot
