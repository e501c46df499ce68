//===- Compiler.cpp - The compiler as a source of code --------------------===//

#include "jit/Compiler.h"

#include "dialect/Source.h"
#include "jit/Candidates.h"
#include "jit/Conversions.h"
#include "jit/Explain.h"
#include "jit/Library.h"
#include "jit/Session.h"
#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Error.h"

#include <mutex>

using namespace mlir;

namespace tilewright::jit {

using rt::Error;
using rt::ErrorKind;

template <typename Printable>
static std::string toString(Printable &&printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable << "\n";
  return text;
}

static void throwIf(llvm::Error error) {
  if (error)
    throw Error(ErrorKind::Internal, llvm::toString(std::move(error)));
}

static const lowering::Target &targetOf(const rt::Variant &variant) {
  if (const lowering::Target *target = tile::findTarget(variant.arch))
    return *target;
  throw Error(ErrorKind::Argument, "unknown architecture '" + variant.arch +
                                       "'; expected sm_80, sm_90 or sm_90a");
}

namespace {
/// One variant on its way through the compiler.
class Compilation {
public:
  Compilation(Session &session, const rt::OpPlan &plan,
              const rt::Variant &variant)
      : session(session), plan(plan), target(targetOf(variant)) {
    tile::KernelOp source = session.ops()[variant.op];
    if (!source.isKernel())
      throw Error(ErrorKind::Argument,
                  plan.name + " is a host body, not a kernel");
    tile::Specialization known = toSpecialization(source, plan, variant);
    known.arch = target.arch;
    known.maxCluster = target.maxCluster;
    code.config.tunables = tunablesOf(source, known);
    kernel = source.clone();
    session.check(tile::specialize(*kernel, known), ErrorKind::Resources);
    runPasses(tile::addShapingPasses);
    code.config.warps = static_cast<int>(kernel->getWarps().value_or(0));
    code.config.cluster = static_cast<int>(
        kernel->getGang().value_or(kernel->getCluster().value_or(0)));
    code.config.stages = static_cast<int>(kernel->getStages().value_or(0));
  }

  Shaped shape() {
    return {code.config, tile::measureFootprint(*kernel).elements};
  }

  /// Whether a program is one large block, whose threads meet only to reduce,
  /// once each. Any other exchange is slow across a cluster.
  bool spreadsWell() {
    constexpr int leastWarps = 16;
    return code.config.cluster == 1 && code.config.warps >= leastWarps &&
           llvm::none_of(
               tile::collect(*kernel),
               llvm::IsaPred<LoopLikeOpInterface, tile::ScanOp, tile::TakeOp,
                             tile::PermuteOp, tile::ReshapeOp, tile::SplitOp,
                             tile::JoinOp, tile::AtomicOp>);
  }

  void map() {
    runPasses([&](OpPassManager &passes) {
      tile::addMappingPasses(passes, target.sharedBytes);
    });
  }

  rt::KernelCode finish(Stage stage, const CompileOptions &options) {
    map();
    code.ptx = emit(stage, options);
    return code;
  }

  std::string draw(int line) {
    map();
    return drawLayout(*kernel, session.files().front().path, line);
  }

private:
  /// The kernel is verified, so a pass fails only if it does not fit the GPU.
  void runPasses(function_ref<void(OpPassManager &)> add) {
    auto passes = PassManager::on<tile::KernelOp>(session.context());
    passes.enableVerifier(false);
    add(passes);
    session.check(passes.run(*kernel), ErrorKind::Resources);
  }

  std::string emit(Stage stage, const CompileOptions &options) {
    auto sizes =
        llvm::map_to_vector(plan.sizes, [&](const rt::SizeSymbol &symbol) {
          return StringAttr::get(session.context(), symbol.name);
        });
    OwningOpRef<ModuleOp> threads =
        lowering::lowerToThreads(*kernel, sizes, target, code);
    if (stage == Stage::Choices)
      return explainChoices(*kernel, session.files());
    if (stage == Stage::Tile || stage == Stage::Thread) {
      std::string text;
      llvm::raw_string_ostream os(text);
      (stage == Stage::Tile ? kernel->getOperation() : threads->getOperation())
          ->print(os);
      return text;
    }
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module =
        lowering::translateToLLVM(*threads, context, options.lineInfo);
    session.check(success(module != nullptr), ErrorKind::Internal);
    throwIf(lowering::optimize(*module, target));
    if (stage == Stage::LLVM)
      return toString(*module);
    llvm::Expected<std::string> ptx =
        lowering::emitPtx(*module, target, plan.multiplies);
    throwIf(ptx.takeError());
    return *ptx;
  }

  Session &session;
  const rt::OpPlan &plan;
  const lowering::Target &target;
  OwningOpRef<tile::KernelOp> kernel;
  rt::KernelCode code;
};

/// One list of defaults has to serve every type and GPU. So while `compile`
/// finds that they do not fit, the largest takes a step down.
template <typename Compile>
auto withFittingDefaults(Session &session, const rt::OpPlan &plan,
                         const rt::Variant &variant, Compile compile) {
  constexpr int mostSteps = 6;
  std::exception_ptr first;
  rt::Variant smaller = variant;
  for (int step = 0; step <= mostSteps; ++step) {
    try {
      return compile(smaller);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Resources)
        throw;
      first = first ? first : std::current_exception();
    }
    tile::KernelOp source = session.ops()[variant.op];
    smaller.config.tunables =
        tunablesOf(source, toSpecialization(source, plan, smaller));
    if (!stepDown(plan, variant.config.tunables, smaller.config.tunables))
      break;
  }
  std::rethrow_exception(first);
}

class FileCompiler final : public Compiler {
public:
  FileCompiler(const tile::SourceFile &file, const CompileOptions &options)
      : options(options) {
    Session &session = *idle.emplace_back(std::make_unique<Session>(file));
    std::optional<rt::Plan> built = buildPlan(session.ops());
    session.check(success(built.has_value()));
    opPlans = built.value_or(rt::Plan());
    files = session.files();
    snapshot = session.snapshot();

    llvm::BLAKE3 hash;
    hash.update(buildId());
    hash.update(options.lineInfo ? "lines" : "");
    hash.update(snapshot);
    digest = llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
    for (const tile::SourceFile &each : files)
      if (each.onDisk)
        paths.push_back(each.path);
  }

  const rt::Plan &plan() const override { return opPlans; }
  const std::string &fingerprint() const override { return digest; }
  const std::vector<std::string> &dependencies() const override {
    return paths;
  }

  rt::KernelCode code(const rt::Variant &variant) const override {
    return emit(variant, Stage::PTX);
  }

  rt::KernelCode emit(const rt::Variant &variant, Stage stage) const override {
    auto session = borrow();
    const rt::OpPlan &op = opPlans.ops[variant.op];
    return withFittingDefaults(
        *session, op, variant, [&](const rt::Variant &fitted) {
          return Compilation(*session, op, fitted).finish(stage, options);
        });
  }

  std::string drawLayout(const rt::Variant &variant, int line) const override {
    auto session = borrow();
    const rt::OpPlan &op = opPlans.ops[variant.op];
    return withFittingDefaults(
        *session, op, variant, [&](const rt::Variant &fitted) {
          return Compilation(*session, op, fitted).draw(line);
        });
  }

  std::vector<rt::Config>
  candidates(const rt::Variant &variant) const override {
    auto session = borrow();
    const rt::OpPlan &op = opPlans.ops[variant.op];
    auto shape = [&](const rt::Config &config) -> std::optional<Shaped> {
      rt::Variant other = variant;
      other.config = config;
      try {
        return Compilation(*session, op, other).shape();
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::Resources)
          throw;
        return std::nullopt;
      }
    };
    Shaped initial = withFittingDefaults(
        *session, op, variant, [&](const rt::Variant &fitted) {
          Compilation compilation(*session, op, fitted);
          Shaped shaped = compilation.shape();
          compilation.map();
          return shaped;
        });
    return listCandidates(op, variant.config, initial, shape);
  }

  std::optional<rt::Config> spread(const rt::Variant &variant,
                                   int blocks) const override {
    const rt::OpPlan &op = opPlans.ops[variant.op];
    if (op.multiplies || variant.config.warps || variant.config.cluster ||
        targetOf(variant).maxCluster < blocks)
      return std::nullopt;
    auto session = borrow();
    return withFittingDefaults(
        *session, op, variant,
        [&](const rt::Variant &fitted) -> std::optional<rt::Config> {
          Compilation compilation(*session, op, fitted);
          if (!compilation.spreadsWell())
            return std::nullopt;
          rt::Config config = compilation.shape().config;
          config.warps /= blocks;
          config.cluster = blocks;
          return config;
        });
  }

  void runOnHost(const rt::HostLaunch &launch) const override {
    auto session = borrow();
    interpretLaunch(session->ops()[launch.variant.op],
                    opPlans.ops[launch.variant.op], launch);
  }

private:
  /// A session for this thread alone, which goes back to `idle` afterwards.
  std::shared_ptr<Session> borrow() const {
    std::unique_ptr<Session> session;
    {
      std::scoped_lock lock(mutex);
      if (!idle.empty())
        session = idle.pop_back_val();
    }
    if (!session)
      session = std::make_unique<Session>(snapshot, files);
    return {session.release(), [this](Session *used) {
              std::scoped_lock lock(mutex);
              idle.emplace_back(used);
            }};
  }

  CompileOptions options;
  rt::Plan opPlans;
  std::vector<tile::SourceFile> files;
  std::vector<std::string> paths;
  std::string snapshot, digest;
  mutable std::mutex mutex;
  mutable SmallVector<std::unique_ptr<Session>> idle;
};
} // namespace

std::shared_ptr<Compiler> Compiler::fromSource(const std::string &source,
                                               const std::string &path,
                                               const CompileOptions &options) {
  return std::make_shared<FileCompiler>(
      tile::SourceFile{path, tile::withoutByteOrderMark(source).str(), false},
      options);
}

std::shared_ptr<Compiler> Compiler::fromFile(const std::string &file,
                                             const CompileOptions &options) {
  if (std::optional<StringRef> name = findLibraryOp(file))
    return fromSource(findLibraryFile(*name).value_or("").str(),
                      tile::libraryPath(name->str() + ".mlir"), options);
  llvm::ErrorOr<std::string> text = tile::readSource(file);
  if (!text)
    throw Error(ErrorKind::File,
                "cannot read '" + file + "': " + text.getError().message() +
                    "; the op library has " + llvm::join(libraryNames(), ", "));
  return std::make_shared<FileCompiler>(tile::SourceFile{file, *text}, options);
}

} // namespace tilewright::jit
