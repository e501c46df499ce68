//===- Compiler.cpp - The compiler as a source of code --------------------===//

#include "jit/Compiler.h"

#include "frontend/Source.h"
#include "jit/Candidates.h"
#include "jit/Coarsen.h"
#include "jit/Conversions.h"
#include "jit/Explain.h"
#include "jit/Library.h"
#include "jit/Session.h"
#include "passes/Passes.h"
#include "passes/analysis/CostModel.h"
#include "runtime/support/OwnStack.h"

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

namespace {

/// What is asked of a compilation, beyond its variant.
struct Requests {
  bool remarks = false;
  int smsEach = 0;
};

/// One variant on its way through the compiler.
class Compilation {
public:
  Compilation(Session &session, const rt::OpPlan &plan,
              const rt::Variant &variant, Requests requests = {})
      : session(session), plan(plan), target(variant.target),
        listener(session.context(), [this](Diagnostic &said) {
          bool isRemark = said.getSeverity() == DiagnosticSeverity::Remark;
          if (isRemark)
            remarks.push_back({said.getLocation(), said.str()});
          return success(isRemark);
        }) {
    tile::KernelOp source = session.ops()[variant.op];
    if (!source.isKernel())
      throw Error(ErrorKind::Argument,
                  plan.name + " is a host body, not a kernel");
    tile::Specialization known = toSpecialization(source, plan, variant);

    known.remarks = requests.remarks;
    known.smsEach = requests.smsEach;
    code.config.tunables = tunablesOf(source, known);
    kernel = source.clone();
    session.checkPasses(tile::specialize(*kernel, known));
    runPasses(tile::addShapingPasses);
    code.config.warps = static_cast<int>(kernel->getWarps().value_or(0));
    code.config.cluster = static_cast<int>(
        kernel->getGang().value_or(kernel->getCluster().value_or(0)));
    code.config.stages = static_cast<int>(kernel->getStages().value_or(0));
  }

  Shaped shape() {
    return {code.config, tile::measureFootprint(*kernel).elements};
  }

  void map() { runPasses(tile::addMappingPasses); }

  rt::KernelCode finish(Stage stage, const CompileOptions &options) {
    map();
    code.ptx = emit(stage, options);
    return code;
  }

  std::string draw(int line) {
    map();
    return drawLayout(*kernel, session.sources().files().front().path, line);
  }

private:
  void runPasses(function_ref<void(OpPassManager &)> add) {
    auto passes = PassManager::on<tile::KernelOp>(session.context());
    passes.enableVerifier(false);
    add(passes);
    session.checkPasses(passes.run(*kernel));
  }

  std::string emit(Stage stage, const CompileOptions &options) {
    auto sizes =
        llvm::map_to_vector(plan.sizes, [&](const rt::SizeSymbol &symbol) {
          return StringAttr::get(session.context(), symbol.name);
        });
    OwningOpRef<ModuleOp> threads =
        lowering::lowerToThreads(*kernel, sizes, code);
    if (stage == Stage::Choices)
      return listRemarks(remarks, session.sources().files());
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
    session.checkPasses(success(module != nullptr));
    throwIf(lowering::optimize(*module, target, plan.multiplies));
    if (stage == Stage::LLVM)
      return toString(*module);
    llvm::Expected<std::string> ptx =
        lowering::emitPtx(*module, target, plan.multiplies);
    throwIf(ptx.takeError());
    return *ptx;
  }

  Session &session;
  const rt::OpPlan &plan;
  Target target;
  std::vector<Remark> remarks;
  ScopedDiagnosticHandler listener;
  OwningOpRef<tile::KernelOp> kernel;
  rt::KernelCode code;
};

/// One list of defaults has to serve every type and GPU. So while `compile`
/// finds that they do not fit, the largest takes a step down.
template <typename Compile>
auto withFittingDefaults(Session &session, const rt::OpPlan &plan,
                         const rt::Variant &variant, Compile compile) {
  std::exception_ptr first;
  auto attempt = [&](const rt::Variant &tried) {
    std::optional<decltype(compile(tried))> result;
    try {
      result = rt::onOwnStack([&] { return compile(tried); });
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Resources)
        throw;
      first = first ? first : std::current_exception();
    }
    return result;
  };
  if (auto result = attempt(variant))
    return std::move(*result);

  tile::KernelOp source = session.ops()[variant.op];
  rt::Variant smaller = variant;
  smaller.config.tunables =
      tunablesOf(source, toSpecialization(source, plan, variant));
  std::vector<rt::Variant> steps;
  while (stepDown(plan, variant.config.tunables, smaller.config.tunables))
    steps.push_back(smaller);
  // Long lists are not walked to their end only to find that nothing fits.
  constexpr size_t shortWalk = 8;
  for (auto [number, step] : llvm::enumerate(steps)) {
    if (number == shortWalk && !attempt(steps.back()))
      break;
    if (auto result = attempt(step))
      return std::move(*result);
  }
  std::rethrow_exception(first);
}

class FileCompiler final : public Compiler {
public:
  FileCompiler(frontend::SourceFile source, const CompileOptions &options)
      : options(options), file(std::move(source)), sources(findLibraryImport) {
    Session &session = *idle.emplace_back(
        std::make_unique<Session>(file, sources, options.eagerAlternatives));
    std::optional<rt::Plan> built = buildPlan(session.ops());
    session.check(success(built.has_value()));
    opPlans = built.value_or(rt::Plan());
    sources = session.sources();
    warned = session.warnings();

    llvm::BLAKE3 hash;
    hash.update(buildId());
    hash.update(options.lineInfo ? "lines" : "");
    hash.update(options.eagerAlternatives ? "eager" : "");
    hash.update(session.print(/*inFull=*/true));
    digest = llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
    for (const frontend::SourceFile &each : sources.files())
      if (each.onDisk)
        paths.push_back(each.path);
  }

  const std::vector<std::string> &warnings() const override { return warned; }
  std::string source() const override {
    return rt::onOwnStack([&] { return borrow()->print(/*inFull=*/false); });
  }
  std::string gradient(const std::string &op, const std::string &wanted,
                       const std::string &settings, int level) const override {
    return rt::onOwnStack(
        [&] { return borrow()->printGradient(op, wanted, settings, level); });
  }
  std::string results() const override { return borrow()->results(); }

  const rt::Plan &plan() const override { return opPlans; }
  const std::string &fingerprint() const override { return digest; }
  const std::vector<std::string> &dependencies() const override {
    return paths;
  }

  std::vector<rt::Variant> select(const rt::Variant &wanted) const override {
    std::vector<rt::Variant> variants = Compiler::select(wanted);
    const rt::OpPlan &op = opPlans.ops[wanted.op];
    if (!op.multiplies)
      return variants;
    rt::Variant shared = wanted;
    if (!wanted.config.tunables.empty()) {
      auto session = borrow();
      shared.config = withFittingDefaults(
          *session, op, wanted, [&](const rt::Variant &fitted) {
            return Compilation(*session, op, fitted).shape().config;
          });
    }
    shared.facts = coarsened(op, wanted);
    if (shared != wanted)
      variants.insert(variants.begin(), shared);
    return variants;
  }

  rt::KernelCode code(const rt::Variant &variant) const override {
    return emit(variant, Stage::PTX);
  }

  rt::KernelCode emit(const rt::Variant &variant, Stage stage) const override {
    auto session = borrow();
    const rt::OpPlan &op = opPlans.ops[variant.op];
    return withFittingDefaults(
        *session, op, variant, [&](const rt::Variant &fitted) {
          return Compilation(*session, op, fitted,
                             {.remarks = stage == Stage::Choices})
              .finish(stage, options);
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
    Shaped initial = withFittingDefaults(
        *session, op, variant, [&](const rt::Variant &fitted) {
          Compilation compilation(*session, op, fitted);
          Shaped shaped = compilation.shape();
          compilation.map();
          return shaped;
        });
    return rt::onOwnStack([&] {
      return listGuesses(op, variant.config, initial,
                         shaper(*session, variant));
    });
  }

  std::vector<rt::Config> neighbours(const rt::Variant &variant,
                                     const rt::Config &centre) const override {
    auto session = borrow();
    return rt::onOwnStack([&] {
      return listNeighbours(opPlans.ops[variant.op], variant.config, centre,
                            shaper(*session, variant));
    });
  }

  std::optional<rt::Config> configForFew(const rt::Variant &variant,
                                         int smsEach) const override {
    const rt::OpPlan &op = opPlans.ops[variant.op];
    if (op.multiplies || smsEach < tile::kSpreadBlocks ||
        variant.target.maxCluster < tile::kSpreadBlocks)
      return std::nullopt;
    auto session = borrow();
    return withFittingDefaults(
        *session, op, variant,
        [&](const rt::Variant &fitted) -> std::optional<rt::Config> {
          rt::Config config =
              Compilation(*session, op, fitted, {.smsEach = smsEach})
                  .shape()
                  .config;
          return config.cluster == tile::kSpreadBlocks ? std::optional(config)
                                                       : std::nullopt;
        });
  }

  void runOnHost(const rt::HostLaunch &launch) const override {
    auto session = borrow();
    interpretLaunch(session->ops()[launch.variant.op],
                    opPlans.ops[launch.variant.op], launch);
  }

private:
  Shaper shaper(Session &session, const rt::Variant &variant) const {
    return [&](const rt::Config &config) -> std::optional<Shaped> {
      rt::Variant other = variant;
      other.config = config;
      try {
        return Compilation(session, opPlans.ops[variant.op], other).shape();
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::Resources)
          throw;
        return std::nullopt;
      }
    };
  }

  /// A session for this thread alone, which goes back to `idle` afterwards.
  std::shared_ptr<Session> borrow() const {
    std::unique_ptr<Session> session;
    {
      std::scoped_lock lock(mutex);
      if (!idle.empty())
        session = idle.pop_back_val();
    }
    if (!session)
      session = rt::onOwnStack([&] {
        return std::make_unique<Session>(file, sources,
                                         options.eagerAlternatives);
      });
    return {session.release(), [this](Session *used) {
              std::scoped_lock lock(mutex);
              idle.emplace_back(used);
            }};
  }

  CompileOptions options;
  frontend::SourceFile file;
  frontend::Sources sources;
  rt::Plan opPlans;
  std::vector<std::string> paths, warned;
  std::string digest;
  mutable std::mutex mutex;
  mutable SmallVector<std::unique_ptr<Session>> idle;
};
} // namespace

std::shared_ptr<Compiler> Compiler::fromSource(const std::string &source,
                                               const std::string &path,
                                               const CompileOptions &options) {
  return std::make_shared<FileCompiler>(
      frontend::SourceFile{path, frontend::withoutByteOrderMark(source).str(),
                           false},
      options);
}

std::shared_ptr<Compiler> Compiler::fromFile(const std::string &file,
                                             const CompileOptions &options) {
  if (std::optional<StringRef> name = findLibraryOp(file))
    return fromSource(findLibraryFile(*name).value_or("").str(),
                      frontend::libraryPath(name->str() + ".mlir"), options);
  if (StringRef(file).ends_with(".py") ||
      StringRef(file).rsplit(':').first.ends_with(".py"))
    throw Error(ErrorKind::File, "'" + file +
                                     "' is Python; import it from Python, or "
                                     "make a bundle of it with tw aot");
  llvm::ErrorOr<std::string> text = frontend::readSource(file);
  if (!text)
    throw Error(ErrorKind::File,
                "cannot read '" + file + "': " + text.getError().message() +
                    "; the op library has " + llvm::join(libraryNames(), ", "));
  return std::make_shared<FileCompiler>(frontend::SourceFile{file, *text},
                                        options);
}

} // namespace tilewright::jit
