//===- Check.cpp - Running cases against the interpreter ------------------===//

#include "test/kernels/harness/Check.h"

#include "jit/Compiler.h"
#include "runtime/api/Handles.h"
#include "runtime/support/Text.h"

namespace tilewright::test {

Range Range::parse(std::string_view text) {
  size_t dots = text.find("..");
  if (dots == std::string_view::npos)
    return {0, std::stoll(std::string(text))};
  return {std::stoll(std::string(text.substr(0, dots))),
          std::stoll(std::string(text.substr(dots + 2))) + 1};
}

Range Range::fromEnvironment(const char *name, Range otherwise) {
  const char *text = std::getenv(name);
  return text ? parse(text) : otherwise;
}

tw::Module load(const Suite &suite) {
  return suite.source.empty()
             ? tw::Module::load(suite.path)
             : tw::Module::fromSource(suite.source, suite.path.c_str());
}

/// Its kernels give way to their alternatives even at the sizes of a test.
static tw::Module loadEagerly(const Suite &suite) {
  jit::CompileOptions options = {.eagerAlternatives = true};
  auto compiler =
      suite.source.empty()
          ? jit::Compiler::fromFile(suite.path, options)
          : jit::Compiler::fromSource(suite.source, suite.path, options);
  return tw::Module(
      new tw_module{std::make_shared<rt::Module>(compiler, suite.path)});
}

/// Runs `body`, which must fail a check just if the case says so.
template <typename Body>
static std::string runChecked(const Case &test, const Body &body) {
  try {
    body();
  } catch (const tw::Error &error) {
    if (error.status() != TW_ERROR_DATA || test.fails.empty() ||
        std::string_view(error.what()).find(test.fails) == std::string::npos)
      throw;
    return "";
  }
  return test.fails.empty() ? "" : "no check failed\n";
}

/// Only an op with a dot takes this setting.
static bool hasStages(const tw::Module &module, const char *name) try {
  module.op(name, "stages=1");
  return true;
} catch (const tw::Error &) {
  return false;
}

/// Adds the compiler's knobs that the case leaves open.
static void addKnobs(Case &test, const Target &target, bool multiplies,
                     Random &random) {
  if (multiplies && random.oneIn(2))
    test.values.emplace("stages", rt::cat(random.between(1, 4)));
  if (!random.oneIn(4))
    test.values.emplace("warps", rt::cat(random.pick({1, 2, 4, 8, 16})));
  if (random.oneIn(3))
    test.values.emplace("cluster", rt::cat(random.pick({1, 2, 4, 8})));
  if (!target.hasClusters())
    test.values.erase("cluster");
}

/// What is wrong, if anything. `notes` says how the case was run.
static std::string checkOne(const tw::Module &loaded, const tw::Module *eager,
                            Case test, Target *target, int64_t variation,
                            std::string &notes) {
  Random random(variation, test.text);
  const char *name = test.op.empty() ? nullptr : test.op.c_str();
  tw::Op op = loaded.op(name, settingsOf(test, loaded.op(name)).c_str());
  Call reference(test, op, variation != 0, random);
  Call call = reference;
  notes = call.describe();

  std::string wrong = runChecked(test, [&] {
    op(reference.arguments(reference.arena.data(), TW_DEVICE_CPU));
  });
  wrong += reference.compareWithExpected(test);
  if (!wrong.empty())
    return "in the interpreter:\n" + wrong;
  if (!target)
    return "";

  tw::Module module = target->prepare(eager ? *eager : loaded,
                                      variation ? &random : nullptr, notes);
  if (eager)
    notes += ", eager alternatives";
  else if (variation)
    addKnobs(test, *target, hasStages(loaded, name), random);
  std::string settings = settingsOf(test, op);
  notes += "; " + settings;
  wrong = runChecked(
      test, [&] { target->run(module.op(name, settings.c_str()), call); });
  test.tolerance.mayWriteMore =
      !test.fails.empty() && (eager || target->runsPastFailedChecks());
  return wrong + call.compareWith(reference, test.tolerance);
}

Outcome check(const Suite &suite, Target *target, Range variations) {
  Outcome outcome;
  std::optional<tw::Module> loaded, eager;
  for (const Case &test : suite.cases) {
    for (int64_t i = variations.first; i < variations.end; ++i) {
      std::string wrong, notes;
      bool fits = true;
      try {
        if (!loaded)
          loaded = load(suite);
        bool isEager = target && i % 3 == 2;
        if (isEager && !eager)
          eager = loadEagerly(suite);
        wrong = checkOne(*loaded, isEager ? &*eager : nullptr, test, target, i,
                         notes);
      } catch (const std::exception &error) {
        const auto *known = dynamic_cast<const tw::Error *>(&error);
        fits = (i == 0 && !test.mayNotFit) || !known ||
               known->status() != TW_ERROR_RESOURCES;
        wrong = rt::cat(error.what(), "\n");
      }
      if (wrong.empty())
        ++outcome.passed;
      else
        (fits ? outcome.failures : outcome.skipped)
            .push_back(rt::cat(suite.path, ": ", test.text, "\nvariation ", i,
                               ": ", notes, "\n", wrong));
      if (!loaded)
        return outcome;
    }
  }
  return outcome;
}

} // namespace tilewright::test
