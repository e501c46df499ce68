//===- Process.cpp - Running other programs -------------------------------===//

#include "tools/tw/Process.h"

#include "tools/tw/Common.h"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilewright::tool {

TemporaryFolder::TemporaryFolder()
    : path(std::filesystem::temp_directory_path() / "tw-XXXXXX") {
  if (!::mkdtemp(path.data()))
    fail(ErrorKind::File, "cannot make '", path, "': ", std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

bool runProgram(std::vector<std::string> words, const std::string &log,
                const std::string &remedy) {
  std::vector<char *> argv;
  argv.reserve(words.size() + 1);
  for (std::string &word : words)
    argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  int code =
      ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code)
    fail(ErrorKind::File, "cannot run '", words[0], "': ", std::strerror(code),
         "; ", remedy);
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

} // namespace tilewright::tool
