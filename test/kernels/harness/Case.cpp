//===- Case.cpp - Calls that are written down beside an op ----------------===//

#include "test/kernels/harness/Case.h"

#include "jit/Compiler.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

namespace tilewright::test {

namespace fs = std::filesystem;

/// Spaces part words, except inside parentheses.
static std::vector<std::string> splitWords(const std::string &text) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (char c : text) {
    depth += (c == '(') - (c == ')');
    if (c != ' ' || depth > 0)
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  std::erase(words, "");
  return words;
}

Case::Case(const std::string &words) : text(rt::join(splitWords(words), " ")) {
  for (const std::string &word : splitWords(words)) {
    size_t equals = std::min(word.find('='), word.size());
    std::string name = word.substr(0, equals);
    std::string value = word.substr(std::min(equals + 1, word.size()));
    if (name.starts_with('@'))
      op = name.substr(1);
    else if (name == "--ulps")
      tolerance.ulps = std::stod(value);
    else if (name == "--relative")
      tolerance.relative = std::stod(value);
    else if (name == "--signed-zeros")
      tolerance.signedZeros = true;
    else if (name == "--may-not-fit")
      mayNotFit = true;
    else if (name == "--fails")
      fails = value;
    else if (name.starts_with('-') || value.empty())
      throw std::invalid_argument("a case cannot hold the word " + word);
    else if (value.starts_with('='))
      expected[name] = value.substr(1);
    else
      values[name] = value;
  }
}

std::vector<Case> expand(const std::string &words) {
  size_t open = words.find('{'), close = words.find('}');
  if (open == std::string::npos || close == std::string::npos)
    return {Case(words)};
  std::vector<Case> cases;
  std::string choices = words.substr(open + 1, close - open - 1);
  for (std::string_view choice : rt::split(choices, '|'))
    for (Case &each : expand(
             rt::cat(words.substr(0, open), choice, words.substr(close + 1))))
      cases.push_back(std::move(each));
  return cases;
}

Suite Suite::fromSource(const std::string &source, const std::string &path) {
  static constexpr std::string_view kStart = "// CASE:", kMore = "//   ";
  static constexpr std::string_view kOp = "\ntile.op ";
  Suite suite{path, source, {}};
  std::istringstream lines(source);
  std::string words;
  size_t position = 0;
  auto finish = [&] {
    size_t next = source.find(kOp, position - 1);
    if (next != std::string::npos && words.find('@') == std::string::npos) {
      next += kOp.size();
      words.insert(
          0, source.substr(next, source.find_first_of("<(", next) - next));
    }
    for (Case &each : expand(std::exchange(words, "")))
      suite.cases.push_back(std::move(each));
  };
  for (std::string line; std::getline(lines, line);
       position += line.size() + 1) {
    if (!words.empty() && line.starts_with(kMore))
      words += line.substr(kMore.size() - 1);
    else if (!words.empty())
      finish();
    if (line.starts_with(kStart))
      words = line.substr(kStart.size());
  }
  if (!words.empty())
    finish();
  return suite;
}

Suite Suite::fromFile(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  Suite suite = fromSource(text.str(), path);
  if (path.ends_with(".cases")) {
    bool isInternal = fs::path(path).parent_path().filename() == "internal";
    suite.path =
        (isInternal ? "internal/" : "") + fs::path(path).stem().string();
    suite.source.clear();
  }
  if (fs::path(path).parent_path().filename() == "grad") {
    std::string op = suite.cases.at(0).op;
    suite.source = jit::Compiler::fromSource(suite.source, path, {})
                       ->gradient(op, "", "", /*level=*/0);
    for (Case &each : suite.cases)
      each.op = op + "_backward";
  }
  return suite;
}

std::string suiteFolder() {
  return fs::exists("test/kernels/library") ? "test/kernels"
                                            : TILEWRIGHT_KERNELS_FOLDER;
}

std::vector<std::string> suiteFiles() {
  std::vector<std::string> files;
  for (const fs::path &path : fs::recursive_directory_iterator(suiteFolder()))
    if (path.extension() == ".mlir" || path.extension() == ".cases")
      files.push_back(path.lexically_relative(suiteFolder()));
  std::ranges::sort(files);
  return files;
}

} // namespace tilewright::test
