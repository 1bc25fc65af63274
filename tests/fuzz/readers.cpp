// Feeds libFuzzer's input to one command as standard input. CAPPLAN_READER chooses which; see docs/development.md.
#include <cstdlib>
#include <map>
#include <sstream>

#include "capplan/cli/run.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using capplan::Strings;
  static const std::string plan = CAPPLAN_SOURCE "/tests/fixtures/format-1/chat.json";
  static const std::map<std::string, Strings> commands = {
      {"log", {"profile", "-", "--max-bad-rows", "100%", "--format", "html"}},
      {"plan", {"-", "--format", "html"}},
      {"actuals", {"check", plan, "-"}},
      {"artifact", {"diff", plan, "-"}},
      {"results", {"capacity", "-", "--ttft", "1s", "--tpot", "50ms", "--attainment", "95%", "--format", "html"}},
      {"config", {"fit", "-", "--gpu", "H100", "--gpus", "2"}}};
  static const std::string reader = std::getenv("CAPPLAN_READER") != nullptr ? std::getenv("CAPPLAN_READER") : "log";

  const std::string input(reinterpret_cast<const char*>(data), size);
  if (reader != "log" && capplan::has(input, "from")) return -1;  // it would go on to read this machine's files
  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  capplan::Console console{in, out, err};
  capplan::run(commands.at(reader), console);
  if (err.str().starts_with("capplan: error: internal error") || capplan::has(err.str() + out.str(), "\x1b"))
    std::abort();
  return 0;
}
