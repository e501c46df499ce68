//===- Options.h - The command line, parsed ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_OPTIONS_H
#define TILEWRIGHT_TOOLS_TW_OPTIONS_H

#include <cstdint>
#include <string>
#include <vector>

namespace tilewright::tool {

struct Options {
  /// One, but for `aot`.
  std::vector<std::string> files;
  std::vector<std::string> ops;
  std::vector<std::string> arguments;
  std::vector<std::string> settings;
  std::vector<std::string> tuningFiles;
  std::string arch = "sm_90";
  std::string output;
  bool lineInfo = false;
  bool stats = false;

  // compile
  std::string emit = "ptx";
  std::string kernel;
  bool listConfigs = false;

  // explain
  int layoutLine = 0;

  // run, tune and bench
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> expected;
  std::string device;
  uint64_t seed = 0;
  bool random = false;
  bool check = false;
  bool tune = false;
  bool retune = false;
  bool graph = false;
  bool compileTime = false;
  bool json = false;
  int rounds = 25;

  // grad and aot
  std::vector<std::string> wanted;

  // aot
  bool gradients = false;
  int level = 0;

  std::string name;
  std::string depfile;
  std::string ptxas = "ptxas";
  bool cubin = false;

  // cache
  bool clear = false;
};

// Each throws `rt::Error` on failure.
void compileCommand(const Options &options);
void explainCommand(const Options &options);
void runCommand(const Options &options);
void tuneCommand(const Options &options);
void benchCommand(const Options &options);
void compileTimeCommand(const Options &options);
void gradCommand(const Options &options);
void aotCommand(const Options &options);
void cacheCommand(const Options &options);

} // namespace tilewright::tool

#endif
